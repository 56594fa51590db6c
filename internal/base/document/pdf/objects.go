package pdf

import (
	"bytes"
	"maps"
)

// A definition is an object as it stands in the file.
type definition struct {
	id    ref
	value any
}

// load reads the objects from first to last, so that a later revision replaces
// an earlier one. That needs no cross-reference table, which is the part of a
// PDF that is most often wrong.
func (f *File) load(data []byte) {
	if !bytes.Contains(data[max(0, len(data)-4096):], []byte("%%EOF")) {
		f.fail(damaged("its end is missing"))
	}
	definitions := f.scan(data)
	for _, d := range definitions {
		f.objects[d.id] = d.value
	}
	if f.trailer["Encrypt"] != nil {
		if f.cipher = f.unlock(); f.cipher == nil {
			f.fail(errEncrypted)
		}
	}
	// Only now can packed objects be read, and they too must take their turn.
	for _, d := range definitions {
		f.objects[d.id] = d.value
		if s, ok := d.value.(*stream); ok && s.dict["Type"] == name("ObjStm") {
			f.loadPacked(s)
		}
	}
}

func (f *File) scan(data []byte) (definitions []definition) {
	var id, generation float64 // the last two numbers
	for p := (parser{f, data}); p.more(); {
		switch v := p.value(0); v {
		case keyword("obj"):
			object := p.value(0)
			if d, ok := object.(dict); ok && p.more() && p.skip("stream") {
				object = &stream{d, p.streamData(d), int(id), int(generation)}
				if d["Type"] == name("XRef") {
					maps.Copy(f.trailer, d)
				}
			}
			definitions = append(definitions, definition{ref(id), object})
		case keyword("trailer"):
			maps.Copy(f.trailer, f.dict(p.value(0)))
		default:
			id, generation = generation, f.number(v)
			if _, ok := v.(float64); ok {
				f.spent -= valueSize // most are table entries, and none is kept
			}
		}
	}
	return definitions
}

// streamData believes a stream's Length only if the stream does end there.
func (p *parser) streamData(d dict) (data []byte) {
	const end = "endstream"
	p.skip("\r")
	p.skip("\n")
	if length, ok := d["Length"].(float64); ok && 0 <= length && length <= float64(len(p.rest)) {
		data, after := p.rest[:int(length)], p.rest[int(length):]
		if bytes.Contains(after[:min(len(after), len(end)+2)], []byte(end)) {
			p.rest = after
			return data
		}
	}
	data, p.rest, _ = bytes.Cut(p.rest, []byte(end))
	return data
}

func (f *File) loadPacked(s *stream) {
	data := f.unpack(s)
	index, first := parser{f, data}, f.number(s.dict["First"])
	for n := f.number(s.dict["N"]); n > 0 && index.more(); n-- {
		id, offset := f.number(index.value(0)), first+f.number(index.value(0))
		if !(0 <= offset && offset < float64(len(data))) {
			f.fail(damaged("an object lies outside its stream"))
			return
		}
		p := parser{f, data[int(offset):]}
		f.objects[ref(id)] = p.value(0)
		f.spend(len(data) - int(offset) - len(p.rest)) // many may claim one long string
	}
}

// resolve follows a reference. No object is itself one, so there are no chains.
func (f *File) resolve(v any) any {
	if id, ok := v.(ref); ok {
		return f.objects[id]
	}
	return v
}

// as returns the zero value for what is missing or of another type.
func as[T any](f *File, v any) T {
	t, _ := f.resolve(v).(T)
	return t
}

func (f *File) number(v any) float64 { return as[float64](f, v) }
func (f *File) name(v any) name      { return as[name](f, v) }

func (f *File) dict(v any) dict {
	if s := as[*stream](f, v); s != nil {
		return s.dict
	}
	return as[dict](f, v)
}

// list returns an array, in whose place the format often allows a single item.
func (f *File) list(v any) array {
	switch resolved := f.resolve(v).(type) {
	case nil:
		return nil
	case array:
		return resolved
	}
	return array{v}
}

func (a array) at(i int) any {
	if i < len(a) {
		return a[i]
	}
	return nil
}
