package awl

import "strings"

// Extract looks for names in the JSON objects of a model's reply: those in
// fenced blocks, then the whole reply, then those in its prose. The first value
// of a name wins, even null.
func Extract(reply string, names []string) Vars {
	found := Vars{}
	consider := func(candidate string) {
		object, err := decode(strings.TrimSpace(candidate), false)
		if err != nil || object.kind != kindObject {
			return
		}
		for _, name := range names {
			_, taken := found[name]
			if v, ok := object.nested.get(name); ok && !taken {
				found[name] = v
			}
		}
	}
	for rest := reply; ; {
		var fenced bool
		if _, rest, fenced = strings.Cut(rest, "```"); !fenced {
			break
		}
		rest = strings.TrimLeftFunc(rest, isNameRune) // the language
		// The decoder finds the end of the object, whose texts may hold fences of their own.
		d := decoder{rest: rest}
		if _, err := d.value(0); err == nil && d.take("```") {
			consider(rest[:len(rest)-len(d.rest)-len("```")])
			rest = d.rest
		} else {
			_, rest, _ = strings.Cut(rest, "```")
		}
	}
	consider(reply)
	inlineObjects(reply, consider)
	return found
}

// inlineObjects visits the outermost JSON objects in prose, and then the flat
// ones inside them or inside something that only looks like one.
func inlineObjects(prose string, visit func(string)) {
	for rest := prose; ; {
		start := strings.IndexByte(rest, '{')
		if start < 0 {
			break
		}
		d := decoder{rest: rest[start:]}
		if _, err := d.value(0); err == nil {
			visit(rest[start : len(rest)-len(d.rest)])
		}
		rest = d.rest // never read twice, which keeps the time linear
	}
	open := -1
	for i := range len(prose) {
		if prose[i] == '{' {
			open = i
		} else if prose[i] == '}' && open >= 0 {
			visit(prose[open : i+1])
			open = -1
		}
	}
}
