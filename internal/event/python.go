package event

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/godbus/dbus/v5"
)

// python writes a D-Bus value as Python would, since filters are written
// against that spelling: [True], or ['eth0', {'State': 70}].
func python(value any) string {
	switch v := value.(type) {
	case dbus.Variant:
		return python(v.Value())
	case dbus.Signature:
		return pythonString(v.String())
	case bool:
		if v {
			return "True"
		}
		return "False"
	case float64:
		return pythonFloat(v)
	}

	var items []string
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.String:
		return pythonString(v.String())
	case reflect.Slice:
		for _, item := range v.Seq2() {
			items = append(items, python(item.Interface()))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.Map:
		for key, item := range v.Seq2() {
			items = append(items, python(key.Interface())+": "+python(item.Interface()))
		}
		slices.Sort(items)
		return "{" + strings.Join(items, ", ") + "}"
	default:
		return fmt.Sprint(value)
	}
}

func pythonString(s string) string {
	inner := strconv.Quote(s)
	inner = strings.ReplaceAll(inner[1:len(inner)-1], `\"`, `"`)
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		return `"` + inner + `"`
	}
	return "'" + strings.ReplaceAll(inner, "'", `\'`) + "'"
}

func pythonFloat(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+"))
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	default:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
}
