package surface_test

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// shape returns a line for each part of what encoding/json makes of a type: its
// path as jq writes it, and its JSON type. The keys of a map are *.
func shape(t *testing.T, path string, of types.Type, remark string) []string {
	line := func(kind string, below ...string) []string {
		return append(below, cmp.Or(path, ".")+" "+kind+remark)
	}
	of = types.Unalias(of)
	if pointer, ok := of.(*types.Pointer); ok {
		return shape(t, path, pointer.Elem(), remark)
	}
	switch name := types.TypeString(of, (*types.Package).Name); {
	case name == "time.Time", name == "store.Time":
		return line("time")
	case name == "memory.moment":
		return line("time or null")
	case name == "json.RawMessage", name == "awl.Value", name == "any":
		return line("any")
	case name == "memory.Item":
		return shape(t, path, method(of, "record").Signature().Results().At(0).Type(), remark)
	case name == "time.Duration":
		t.Errorf("%s would be in nanoseconds; give it in seconds, and say so in its name", path)
	case method(of, "MarshalJSON") != nil, method(of, "MarshalText") != nil:
		t.Errorf("%s: %s encodes itself; say here as what", path, name)
	}
	switch of := of.Underlying().(type) {
	case *types.Struct:
		return line("object", fields(t, path, of)...)
	case *types.Map:
		return line("object", shape(t, path+".*", of.Elem(), "")...)
	case *types.Slice:
		if of.Elem().String() == "byte" {
			return line("base64")
		}
		return line("list", shape(t, cmp.Or(path, ".")+"[]", of.Elem(), "")...)
	case *types.Basic:
		for info, kind := range map[types.BasicInfo]string{types.IsBoolean: "boolean", types.IsInteger: "integer", types.IsFloat: "number", types.IsString: "string"} {
			if of.Info()&info != 0 {
				return line(kind)
			}
		}
	}
	t.Errorf("%s: %s has no shape in JSON", path, of)
	return nil
}

func method(of types.Type, name string) *types.Func {
	for m := range types.NewMethodSet(types.NewPointer(of)).Methods() {
		if m.Obj().Name() == name {
			return m.Obj().(*types.Func)
		}
	}
	return nil
}

// fields takes in those of embedded structs, level by level, since an outer one hides an inner one of its name.
func fields(t *testing.T, path string, of *types.Struct) (lines []string) {
	type part struct {
		*types.Struct
		depth    int
		optional bool
	}
	depths := map[string]int{}
	for queue := []part{{Struct: of}}; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		for i, field := range slices.Collect(p.Fields()) {
			name, options, _ := strings.Cut(reflect.StructTag(p.Tag(i)).Get("json"), ",")
			switch depth, taken := depths[name]; {
			case field.Embedded() && name == "":
				inner := field.Type()
				pointer, optional := inner.(*types.Pointer)
				if optional {
					inner = pointer.Elem()
				}
				queue = append(queue, part{inner.Underlying().(*types.Struct), p.depth + 1, p.optional || optional})
			case name == "-", !field.Exported(), taken && depth < p.depth:
			case taken:
				t.Errorf("%s.%s: two fields have this name, so neither is printed", path, name)
			case name == "" || name != strings.ToLower(name):
				t.Errorf("%s.%s needs a name in snake_case", path, field.Name())
			default:
				remark, omitted := "", strings.Contains(options, "omit")
				if _, nullable := field.Type().(*types.Pointer); nullable && !omitted {
					remark = " or null"
				}
				if p.optional || omitted {
					remark += ", optional"
				}
				depths[name], lines = p.depth, append(lines, shape(t, path+"."+name, field.Type(), remark)...)
			}
		}
	}
	return lines
}

func TestAShapeIsWhatWouldBeEncoded(t *testing.T) {
	files := token.NewFileSet()
	file := testkit.Must(parser.ParseFile(files, "", strings.ReplaceAll(`package p
type inner struct { Name int 'json:"name"'; Data []byte 'json:"data"' }
type Outer struct {
	*inner
	Name   string          'json:"name"'
	Cost   *float64        'json:"cost"'
	Flags  map[string]bool 'json:"flags,omitempty"'
	Rows   []struct{ N int 'json:"n"' } 'json:"rows"'
	Secret string          'json:"-"'
	hidden int
}`, "'", "`"), 0))
	outer := testkit.Must(new(types.Config).Check("p", files, []*ast.File{file}, nil)).Scope().Lookup("Outer").Type()
	testkit.Equal(t, slices.Sorted(slices.Values(shape(t, "", outer, ""))), []string{
		". object", ".cost number or null", ".data base64, optional", ".flags object, optional", ".flags.* boolean",
		".name string", ".rows list", ".rows[] object", ".rows[].n integer",
	})
}
