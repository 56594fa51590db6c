package jq

import (
	_ "embed"
	"fmt"
	"math/big"
	"reflect"

	"github.com/itchyny/gojq"
)

// The meter sees growth only after it has happened, which is too late when one
// step asks for gigabytes. So the steps that can are checked beforehand.
const (
	maxValue = 64 << 20 // bytes, as JSON
	maxDepth = 10_000   // as in encoding/json; a stack overflow cannot be recovered from
	maxIndex = 4 << 20  // assigning to an index fills the array up to it
	maxBits  = 1 << 20  // of an integer
)

var (
	errTooLarge = fmt.Errorf("a value would be larger than %d MB", maxValue>>20)
	errTooDeep  = fmt.Errorf("a value is nested more than %d deep", maxDepth)
)

//go:embed guard.jq
var guards string

func compileGuarded(program *gojq.Query) (*gojq.Code, error) {
	prelude, err := gojq.Parse(guards)
	if err != nil {
		return nil, err
	}
	eachQuery(reflect.ValueOf(program), guardOperator)
	program.FuncDefs = append(prelude.FuncDefs, program.FuncDefs...)
	return gojq.Compile(program,
		check("_fits", 0, func(input any, _ []any) error { return fits(input) }),
		check("_multipliable", 2, func(_ any, args []any) error { return multipliable(args[0], args[1]) }),
		check("_reachable", 1, func(_ any, args []any) error { return reachable(args[0]) }))
}

// check defines a function that fails, or passes its input on.
func check(name string, arity int, test func(input any, args []any) error) gojq.CompilerOption {
	return gojq.WithFunction(name, arity, arity, func(input any, args []any) any {
		if err := test(input, args); err != nil {
			return err
		}
		return input
	})
}

// eachQuery visits a syntax tree from the leaves up. gojq has no walker, and
// reflection keeps up with its many kinds of node.
func eachQuery(node reflect.Value, visit func(*gojq.Query)) {
	switch node.Kind() {
	case reflect.Pointer:
		eachQuery(node.Elem(), visit)
		if query, _ := reflect.TypeAssert[*gojq.Query](node); query != nil {
			visit(query)
		}
	case reflect.Struct:
		for _, field := range node.Fields() {
			eachQuery(field, visit)
		}
	case reflect.Slice:
		for i := range node.Len() {
			eachQuery(node.Index(i), visit)
		}
	}
}

func guardOperator(q *gojq.Query) {
	call := func(name string, args ...*gojq.Query) *gojq.Term {
		return &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}
	}
	switch q.Op {
	case gojq.OpMul:
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: call("_times", q.Left, q.Right)}
	case gojq.OpUpdateMul:
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: call("_times_update", q.Left, q.Right)}
	case gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
		q.Left = &gojq.Query{Term: call("_target", q.Left)}
	}
}

// fits says whether a value can be written out. One that holds the same part
// many times may take next to no memory until then.
func fits(value any) error {
	room := maxValue
	return spend(value, 0, &room)
}

func spend(value any, depth int, room *int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	*room -= 2
	switch value := value.(type) {
	case string:
		*room -= len(value)
	case *big.Int:
		*room -= value.BitLen() / 4
	case []any:
		for _, item := range value {
			if err := spend(item, depth+1, room); err != nil {
				return err
			}
		}
	case map[string]any:
		for key, item := range value {
			*room -= len(key)
			if err := spend(item, depth+1, room); err != nil {
				return err
			}
		}
	}
	if *room < 0 {
		return errTooLarge
	}
	return nil
}

func multipliable(l, r any) error {
	for _, pair := range [][2]any{{l, r}, {r, l}} {
		switch operand := pair[0].(type) {
		case string:
			if times, ok := gojq.ToFloat64(pair[1]); ok && times*float64(len(operand)) > maxValue {
				return errTooLarge
			}
		case *big.Int:
			if operand.BitLen() > maxBits {
				return fmt.Errorf("an integer has more than %d bits", maxBits)
			}
		}
	}
	return nil
}

func reachable(path any) error {
	steps, _ := path.([]any) // anything else is for gojq to refuse
	if len(steps) > maxDepth {
		return errTooDeep
	}
	room := float64(maxIndex)
	for _, step := range steps {
		if index, ok := gojq.ToFloat64(step); ok && index > 0 {
			room -= index
		}
	}
	if room < 0 {
		return errTooLarge
	}
	return nil
}
