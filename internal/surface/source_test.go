package surface_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// goList runs go list in the repository, and returns the lines that it prints.
func goList(t *testing.T, args ...string) []string {
	list := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	list.Dir, list.Stderr = repository, t.Output()
	return strings.Split(strings.TrimSpace(string(testkit.Must(list.Output()))), "\n")
}

// compiled imports a package, and all that it imports, from the build cache.
func compiled(t *testing.T, files *token.FileSet, dir string) types.Importer {
	archives := map[string]string{}
	for _, line := range goList(t, "-deps", "-export", "-f", "{{.ImportPath}}={{.Export}}", dir) {
		path, archive, _ := strings.Cut(line, "=")
		archives[path] = archive
	}
	return importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(archives[path]) })
}

// A source is the syntax of a package, with the types of its expressions.
type source struct {
	types.Info
	positions *token.FileSet
	functions map[types.Object]*ast.FuncDecl
}

func readSource(t *testing.T, dir string) *source {
	s := &source{positions: token.NewFileSet(), functions: map[types.Object]*ast.FuncDecl{}}
	s.Types, s.Defs, s.Uses = map[ast.Expr]types.TypeAndValue{}, map[*ast.Ident]types.Object{}, map[*ast.Ident]types.Object{}
	var files []*ast.File
	for _, name := range goList(t, "-f", `{{join .GoFiles "\n"}}`, dir) {
		files = append(files, testkit.Must(parser.ParseFile(s.positions, filepath.Join(repository, dir, name), nil, parser.SkipObjectResolution)))
	}
	checker := types.Config{Importer: compiled(t, s.positions, dir)}
	testkit.Must(checker.Check(dir, s.positions, files, &s.Info))
	for _, file := range files {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				s.functions[s.Defs[f.Name]] = f
			}
		}
	}
	return s
}

// all returns the package's nodes of one kind.
func all[N ast.Node](s *source) (found []N) {
	for _, f := range s.functions {
		for node := range ast.Preorder(f) {
			if n, ok := node.(N); ok {
				found = append(found, n)
			}
		}
	}
	return found
}

// reach returns the nodes below start, and those of every function of the package that
// they lead to. It stops at the root of the commands, by which a chat leads to them all.
func (s *source) reach(start ast.Node) (nodes []ast.Node) {
	seen := map[*ast.FuncDecl]bool{}
	for queue := []ast.Node{start}; len(queue) > 0; queue = queue[1:] {
		for node := range ast.Preorder(queue[0]) {
			nodes = append(nodes, node)
			name, _ := node.(*ast.Ident)
			if f := s.functions[s.Uses[name]]; f != nil && !seen[f] && f.Name.Name != "root" {
				seen[f], queue = true, append(queue, f)
			}
		}
	}
	return nodes
}

// callee returns the name of the function or method that is called.
func callee(call *ast.CallExpr) string {
	name, _, _ := strings.Cut(types.ExprString(call.Fun), "[")
	return name[strings.LastIndex(name, ".")+1:]
}
