package surface_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// TestLibrary finds the public packages itself, so that a new one is noticed too.
// It reads their source, which lets go test know when its cached result is stale.
func TestLibrary(t *testing.T) {
	module := os.DirFS("../..")
	var lines []string
	testkit.Check(t, fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "internal" || entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		for _, export := range exports(t, name, testkit.Must(fs.ReadFile(module, name))) {
			lines = append(lines, path.Join("steward", path.Dir(name))+": "+export)
		}
		return nil
	}))
	record(t, "library.txt", lines)
}

func TestEveryKindOfExportIsRecorded(t *testing.T) {
	testkit.Equal(t, exports(t, "p.go", []byte(`package p
const ( A Kind = "a"; b = 2 )
var ErrGone = errors.New("its words are no promise")
type Kind string
type Same = Kind
type Box[T any] struct { *Base; X, y int "tag"; Run func(ctx Context) (n int) }
type Sealed interface { Do(a, b int); seal() }
type hidden struct{ X int }
func (h hidden) Exported() {}
func (b *Box[T]) Open(force bool) {}
func Map[T any](in ...T) (out T, err error) {}
func private() {}`)), []string{
		`const A Kind = "a"`,
		"var ErrGone",
		"type Kind string",
		"type Same = Kind",
		"type Box[T any] struct", "type Box, embeds *Base", `type Box, field X int "tag"`, "type Box, field Run func(Context) int",
		"type Sealed interface", "type Sealed, method Do func(int, int)", "type Sealed, has unexported methods",
		"type Box, method (*Box[T]) Open(bool)",
		"func Map[T any](...T) (T, error)",
	})
}

// exports lists what a file lets another package use.
func exports(t *testing.T, name string, source []byte) (lines []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	testkit.Check(t, err)
	if file.Name.Name == "main" {
		return nil
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if f, ok := node.(*ast.FuncType); ok {
			dropNames(f.Params)
			dropNames(f.Results)
		}
		return true
	})
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			lines = append(lines, function(decl)...)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.ValueSpec:
					lines = append(lines, values(decl.Tok, spec)...)
				case *ast.TypeSpec:
					lines = append(lines, namedType(spec)...)
				}
			}
		}
	}
	return lines
}

// dropNames leaves the types of parameters, since no caller relies on their names.
func dropNames(params *ast.FieldList) {
	if params == nil {
		return
	}
	var unnamed []*ast.Field
	for _, field := range params.List {
		for range max(1, len(field.Names)) {
			unnamed = append(unnamed, &ast.Field{Type: field.Type})
		}
	}
	params.List = unnamed
}

func function(decl *ast.FuncDecl) []string {
	if !decl.Name.IsExported() {
		return nil
	}
	signature := decl.Name.Name + typeParams(decl.Type.TypeParams) + strings.TrimPrefix(types.ExprString(decl.Type), "func")
	if decl.Recv == nil {
		return []string{"func " + signature}
	}
	receiver := types.ExprString(decl.Recv.List[0].Type)
	owner, _, _ := strings.Cut(strings.TrimPrefix(receiver, "*"), "[")
	if !token.IsExported(owner) {
		return nil
	}
	return []string{"type " + owner + ", method (" + receiver + ") " + signature}
}

func values(kind token.Token, spec *ast.ValueSpec) (lines []string) {
	for i, name := range spec.Names {
		if !name.IsExported() {
			continue
		}
		line := kind.String() + " " + name.Name
		if spec.Type != nil {
			line += " " + types.ExprString(spec.Type)
		}
		if kind == token.CONST && i < len(spec.Values) {
			line += " = " + types.ExprString(spec.Values[i])
		}
		lines = append(lines, line)
	}
	return lines
}

func namedType(spec *ast.TypeSpec) []string {
	if !spec.Name.IsExported() {
		return nil
	}
	owner := "type " + spec.Name.Name
	head := owner + typeParams(spec.TypeParams)
	if spec.Assign.IsValid() {
		head += " ="
	}
	switch t := spec.Type.(type) {
	case *ast.StructType:
		return append([]string{head + " struct"}, members(owner, "field", t.Fields)...)
	case *ast.InterfaceType:
		return append([]string{head + " interface"}, members(owner, "method", t.Methods)...)
	}
	return []string{head + " " + types.ExprString(spec.Type)}
}

func members(owner, kind string, list *ast.FieldList) (lines []string) {
	for _, member := range list.List {
		text := types.ExprString(member.Type)
		if member.Tag != nil { // it names the field in stored JSON
			text += " " + member.Tag.Value
		}
		if len(member.Names) == 0 {
			lines = append(lines, owner+", embeds "+text)
		}
		for _, name := range member.Names {
			if name.IsExported() {
				lines = append(lines, owner+", "+kind+" "+name.Name+" "+text)
			} else if kind == "method" { // so no other package can implement it
				lines = append(lines, owner+", has unexported methods")
			}
		}
	}
	return lines
}

func typeParams(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var params []string
	for _, field := range list.List {
		for _, name := range field.Names {
			params = append(params, name.Name+" "+types.ExprString(field.Type))
		}
	}
	return "[" + strings.Join(params, ", ") + "]"
}
