package surface_test

import (
	"go/ast"
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/cli"
)

// These tests read the source, so that they also find what is seldom printed or
// needs a container or a network, and what is added later.

func labelled(t *testing.T, label string, of types.Type) []string {
	lines := shape(t, "", of, "")
	for i, line := range lines {
		lines[i] = label + ": " + line
	}
	return lines
}

// known says whether a type tells what is printed. It does not where a value is only handed on.
func known(of types.Type) bool {
	if list, ok := of.(*types.Slice); ok {
		return !types.IsInterface(list.Elem())
	}
	_, basic := of.(*types.Basic) // nil
	return !basic && !types.IsInterface(of)
}

// printers are the functions of package cli that print JSON, with the place of the value among their arguments.
var printers = map[string]int{"print": 0, "printLine": 0, "printJSON": 0, "printList": 1, "printNewest": 2, "emit": 0, "printEvent": 0}

func TestWhatCommandsPrint(t *testing.T) {
	s := readSource(t, "./internal/cli")
	results, lines := map[ast.Node]types.Type{}, []string{}
	makers := map[string][]*ast.CallExpr{} // the calls that make a command, by its summary
	for _, call := range all[*ast.CallExpr](s) {
		name := callee(call)
		switch at, prints := printers[name]; {
		case prints && !known(s.TypeOf(call.Args[at])):
		case name == "emit", name == "printEvent": // the API streams these too
			event := s.TypeOf(call.Args[at]).(*types.Named)
			lines = append(lines, labelled(t, "--events, "+strings.ToLower(strings.TrimSuffix(event.Obj().Name(), "Event")), event)...)
		case prints:
			results[call] = s.TypeOf(call.Args[at])
		case strings.HasSuffix(types.ExprString(call.Fun), ".Memory.Export"): // it encodes its lines itself
			results[call] = s.Uses[call.Fun.(*ast.SelectorExpr).Sel].Pkg().Scope().Lookup("Item").Type()
		case name != "group" && name != "explain" && strings.HasSuffix(s.TypeOf(call).String(), "cobra.Command"):
			for _, arg := range call.Args {
				if text := s.Types[arg].Value; text != nil && text.Kind() == constant.String {
					makers[constant.StringVal(text)] = append(makers[constant.StringVal(text)], call)
				}
			}
		}
	}

	unclaimed := maps.Clone(results)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		before := len(lines)
		for _, maker := range makers[cmd.Short] {
			for _, node := range s.reach(maker) {
				if result, ok := results[node]; ok {
					lines = append(lines, labelled(t, cmd.CommandPath(), result)...)
					delete(unclaimed, node)
				}
			}
		}
		if len(lines) == before && !cmd.HasSubCommands() {
			lines = append(lines, cmd.CommandPath()+" has no JSON of its own")
		}
		for _, child := range cmd.Commands() {
			if child.CommandPath() != "steward sandbox inside" { // which is no promise
				visit(child)
			}
		}
	}
	visit(cli.Tree())
	for call := range unclaimed {
		t.Errorf("%s: no command was found to print this; make the command with a constant summary", s.positions.Position(call.Pos()))
	}
	slices.Sort(lines)
	record(t, "json.txt", slices.Compact(lines))
}

func TestTheAPIsBodies(t *testing.T) {
	s := readSource(t, "./internal/web")
	handlers := map[string]ast.Node{}
	for _, row := range all[*ast.CompositeLit](s) {
		if strings.HasSuffix(s.TypeOf(row).String(), ".endpoint") && !strings.HasPrefix(s.TypeOf(row).String(), "[]") {
			handlers[constant.StringVal(s.Types[row.Elts[0]].Value)] = row.Elts[1]
		}
	}
	// The others answer with reply. Each leads to refuse, whose body is recorded once.
	others := map[string]string{"hook": "POST /hooks/{name}", "health": "GET /healthz", "refuse": "an error"}

	var lines []string
	for pattern, handler := range handlers {
		for _, node := range s.reach(handler) {
			if call, ok := node.(*ast.CallExpr); ok && callee(call) == "decode" {
				lines = append(lines, labelled(t, pattern+", request", s.results(call)[0])...)
			} else if f, ok := node.(*ast.FuncDecl); ok {
				for _, body := range s.bodies(f) {
					lines = append(lines, labelled(t, pattern, body)...)
				}
			}
		}
	}
	for _, f := range s.functions {
		for node := range ast.Preorder(f) {
			if call, ok := node.(*ast.CallExpr); ok && callee(call) == "reply" && others[f.Name.Name] != "" {
				lines = append(lines, labelled(t, others[f.Name.Name], s.TypeOf(call.Args[2]))...)
			}
		}
	}
	slices.Sort(lines)
	record(t, "api.txt", slices.Compact(lines))
}

func (s *source) results(of ast.Expr) (list []types.Type) {
	tuple, ok := s.TypeOf(of).(*types.Tuple)
	if !ok {
		return []types.Type{s.TypeOf(of)}
	}
	for result := range tuple.Variables() {
		list = append(list, result.Type())
	}
	return list
}

// bodies returns the types that the operations in a function answer with: what they return as any.
func (s *source) bodies(f *ast.FuncDecl) (found []types.Type) {
	ast.PreorderStack(f, nil, func(node ast.Node, stack []ast.Node) bool {
		if ret, ok := node.(*ast.ReturnStmt); ok && len(ret.Results) > 0 {
			signature := f.Type
			for _, outer := range stack {
				if literal, ok := outer.(*ast.FuncLit); ok {
					signature = literal.Type
				}
			}
			if body := s.results(ret.Results[0])[0]; types.ExprString(signature.Results.List[0].Type) == "any" && known(body) {
				found = append(found, body)
			}
		}
		return true
	})
	return found
}
