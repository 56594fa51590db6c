package userfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
)

// ReadJSON decodes a settings file. One that is missing or blank leaves into as it is.
func ReadJSON(path string, into any) error {
	text, err := Read(path)
	if err != nil {
		return err
	}
	return DecodeJSON(path, text, into)
}

// DecodeJSON is [ReadJSON] for a file whose text has been read.
func DecodeJSON(path, text string, into any) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	err := json.Unmarshal([]byte(text), into)
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := lineAt(text, fault.Offset)
		return Errorf(path, line, "%w%s", err, cmp.Or(habit(text[:fault.Offset]), Unseen(text, line)))
	}
	if fault, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		want := map[reflect.Kind]string{reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object"}[fault.Type.Kind()]
		return Errorf(path, lineAt(text, fault.Offset), "expected %s, but found %s", cmp.Or(want, "a "+fault.Type.String()), fault.Value)
	}
	if err != nil {
		return err
	}
	return checkKeys(path, text)
}

// lineAt returns the line of the last byte before offset.
func lineAt(text string, offset int64) int {
	return 1 + strings.Count(text[:max(0, min(int(offset), len(text))-1)], "\n")
}

// habit explains text that ends at something which other languages allow, and JSON does not.
func habit(text string) string {
	if text == "" {
		return ""
	}
	switch before, last := text[:len(text)-1], text[len(text)-1]; {
	case last == '/' || last == '#':
		return "; JSON has no comments"
	case (last == ']' || last == '}') && strings.HasSuffix(strings.TrimSpace(before), ","):
		return "; remove the comma before it"
	}
	return ""
}

// checkKeys refuses valid JSON in which an object has a key twice. The first
// value would be ignored, and lost when the file is next written.
func checkKeys(path, text string) error {
	var open []map[string]bool
	start, end := 0, 0 // of the last string
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{':
			open = append(open, map[string]bool{})
		case '}':
			open = open[:len(open)-1]
		case '"':
			for start, i = i, i+1; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			end = i + 1
		case ':':
			var key string
			_ = json.Unmarshal([]byte(text[start:end]), &key) // it is valid, and "\u0061" is "a"
			seen := open[len(open)-1]
			if seen[key] {
				return Errorf(path, lineAt(text, int64(end)), "the key %q is there twice; remove one", key)
			}
			seen[key] = true
		}
	}
	return nil
}
