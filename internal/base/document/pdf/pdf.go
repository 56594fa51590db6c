// Package pdf extracts the text of PDF files, whoever made them.
//
// It is written here because the Go readers recurse and allocate as the file
// tells them to, and neither a stack overflow nor a lack of memory can be
// recovered from. In this one every recursion has a depth, all that is kept is
// paid for from a budget, and the first fault stops everything.
package pdf

import (
	"context"
	"errors"
	"fmt"
)

const (
	maxDepth  = 64        // of values, of the page tree, and of forms within forms
	maxStream = 32 << 20  // one stream, or one page's streams, unpacked
	maxMemory = 512 << 20 // roughly: all values, unpacked streams and font tables
	maxLines  = 100_000   // on one page
	maxText   = 4 << 20   // on one page

	valueSize = 64 // what a parsed value is taken to cost
)

var (
	errEncrypted = errors.New("the PDF is encrypted; open it with its password and save a copy without one")
	errTooLarge  = errors.New("the PDF is too large or complex once unpacked; read fewer pages, or print it to a new PDF")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("the PDF is damaged (%w); get a new copy", fmt.Errorf(format, args...))
}

// A File is an open PDF. It is not safe for concurrent use.
type File struct {
	ctx     context.Context
	objects map[ref]any
	trailer dict
	cipher  *security // nil unless the file is encrypted
	pages   []page
	fonts   map[ref]*font

	spent, steps int
	err          error // the first fault
}

type page struct{ dict, resources dict }

// Open parses a file. The context also governs later calls of [File.Text].
func Open(ctx context.Context, data []byte) (*File, error) {
	f := &File{ctx: ctx, objects: map[ref]any{}, trailer: dict{}, fonts: map[ref]*font{}}
	f.load(data)
	f.addPages(f.dict(f.trailer["Root"])["Pages"], nil, map[ref]bool{}, 0)
	if len(f.pages) == 0 {
		f.fail(damaged("it has no pages"))
	}
	return f, f.err
}

// Pages returns the number of pages.
func (f *File) Pages() int { return len(f.pages) }

// Text returns the text of a page, counting from 1. Characters whose font does
// not say what they mean become U+FFFD.
func (f *File) Text(number int) (string, error) {
	p := f.pages[number-1]
	var content []byte
	for _, part := range f.list(p.dict["Contents"]) {
		if content = append(append(content, f.unpack(part)...), '\n'); len(content) > maxStream {
			f.fail(errTooLarge)
			break
		}
	}
	painter := painter{f: f, state: state{ctm: identity, stretch: 1}, pen: identity, lineStart: identity}
	painter.run(content, p.resources, 0)
	painter.annotations(p)
	return painter.layout.text(), f.err
}

func (f *File) addPages(node any, resources dict, seen map[ref]bool, depth int) {
	id, indirect := node.(ref)
	if indirect && seen[id] || depth > maxDepth {
		f.fail(damaged("its page tree has a cycle or is too deep"))
	}
	if !f.spend(valueSize) {
		return
	}
	if indirect {
		seen[id] = true
	}
	d := f.dict(node)
	if own := f.dict(d["Resources"]); own != nil {
		resources = own
	}
	switch {
	case d == nil:
		f.fail(damaged("a page is missing"))
	case d["Kids"] == nil:
		f.pages = append(f.pages, page{d, resources})
	}
	for _, kid := range f.list(d["Kids"]) {
		f.addPages(kid, resources, seen, depth+1)
	}
}

func (f *File) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

// spend pays for size bytes of memory, and reports whether work may go on.
func (f *File) spend(size int) bool {
	if f.spent += size; f.spent > maxMemory {
		f.fail(errTooLarge)
	}
	if f.steps++; f.steps%64 == 1 {
		f.fail(f.ctx.Err())
	}
	return f.err == nil
}
