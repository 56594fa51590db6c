// Package nonull keeps an empty list from being null in JSON, where a script
// that loops over it would fail.
package nonull

import (
	"encoding/json"
	"reflect"
	"strings"
)

// Filled returns a copy of value whose nil slices and maps are empty ones. It
// leaves alone what encodes itself, what is omitted, and the values in maps and interfaces.
func Filled(value any) any {
	if value == nil {
		return nil
	}
	return filled(reflect.ValueOf(value)).Elem().Interface()
}

// filled returns a pointer to a filled copy of v.
func filled(v reflect.Value) reflect.Value {
	twin := reflect.New(v.Type())
	twin.Elem().Set(v)
	fill(twin.Elem())
	return twin
}

// fill replaces what v refers to, and never writes to it, since others share that.
func fill(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type().Implements(reflect.TypeFor[json.Marshaler]()):
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			_, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			omitted := field.Tag.Get("json") == "-" || strings.Contains(options, "omit") && value.IsZero()
			if !omitted && (field.IsExported() || field.Anonymous) {
				fill(value)
			}
		}
	case !v.CanSet():
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(filled(v.Elem()))
	case kind == reflect.Map && v.IsNil():
		v.Set(reflect.MakeMap(v.Type()))
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			fill(v.Index(i))
		}
	}
}
