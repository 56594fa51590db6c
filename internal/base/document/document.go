// Package document makes a file readable by a model: as UTF-8 text, or as an
// image that the APIs accept.
//
// [Open] tells the format from the content. Plain text is decoded as it is
// read, and may have any size. Everything else is converted in memory, within
// limits of size and time, so that no file can hang or exhaust the process.
package document

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/document/office"
)

const (
	// SniffSize is how much of a file's start decides what kind of file it is.
	SniffSize = 8 << 10
	// MaxSize is the size of the largest file that is converted.
	MaxSize = 64 << 20

	maxText   = 16 << 20
	timeLimit = 20 * time.Second
)

// ErrBinary is the error for a file in no known format.
var ErrBinary = errors.New("this is a binary file, not text; use a program that knows its format")

// ErrArchive is the error for a ZIP file that is not a document.
var ErrArchive = office.ErrOtherZip

var errSlow = fmt.Errorf("reading the file took more than %v; ask for fewer pages, or split it", timeLimit)

// Options say what is known of a file, and what is wanted of it.
type Options struct {
	Name        string // its extension can mark a fragment of HTML as HTML
	ContentType string // from a server, whose word on HTML and the charset is taken
	URL         string // the base of relative links
	Pages       string // of a PDF, such as "2-5" or "1,4-"; all if empty
	Raw         bool   // leave HTML as it is
}

// A Document has either a text or an image.
type Document struct {
	Text     io.Reader // may have bytes that are not valid UTF-8
	Image    *steward.Image
	FromHTML bool // Text is Markdown that was made from HTML

	note    string
	decoder *decoder
}

// Note gives an image's size, or the encoding of a text that is not in UTF-8.
// Call it after reading Text: a long start in ASCII tells nothing.
func (d *Document) Note() string {
	if d.decoder != nil {
		return d.decoder.encoding.note()
	}
	return d.note
}

// Open reads a file. A [bufio.Reader] of at least [SniffSize] is used as it is.
func Open(ctx context.Context, r io.Reader, o Options) (*Document, error) {
	file := bufio.NewReaderSize(r, SniffSize)
	head, err := Peek(file)
	if err != nil {
		return nil, err
	}
	k := kindOf(head)
	if o.Pages != "" && k != kindPDF {
		return nil, errors.New("only a PDF has pages; use offset and limit")
	}
	switch k {
	case kindText:
		return openText(ctx, file, head, o)
	case kindPDF:
		return convert(ctx, file, func(ctx context.Context, data []byte) (*Document, error) {
			return fromText(pdfText(ctx, data, o.Pages))
		})
	case kindZip:
		return convert(ctx, file, func(ctx context.Context, data []byte) (*Document, error) {
			return fromText(office.Markdown(ctx, data))
		})
	case kindImage:
		return convert(ctx, file, readImage)
	}
	return nil, refusal(head)
}

// Peek returns the start of a file without consuming it.
func Peek(file *bufio.Reader) ([]byte, error) {
	head, err := file.Peek(SniffSize)
	if err == io.EOF {
		err = nil
	}
	return head, err
}

func openText(ctx context.Context, file *bufio.Reader, head []byte, o Options) (*Document, error) {
	d := newDecoder(file, head, o.ContentType)
	if o.Raw || !isHTML(head, o) {
		return &Document{Text: d, decoder: d}, nil
	}
	return convert(ctx, io.LimitReader(d, maxHTML+1), func(ctx context.Context, source []byte) (*Document, error) {
		text, err := markdown(ctx, bytes.ToValidUTF8(source, []byte("\uFFFD")), o.URL)
		return &Document{Text: strings.NewReader(text), FromHTML: true, decoder: d}, err
	})
}

func fromText(text string, err error) (*Document, error) {
	if text == "" {
		text = "[The document has no text.]"
	}
	return &Document{Text: strings.NewReader(text)}, err
}

// convert reads a whole file and gives it to a converter, within the limits.
func convert(ctx context.Context, r io.Reader, converter func(context.Context, []byte) (*Document, error)) (*Document, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the file is over %d MiB, the limit for its format; split it or make a smaller copy", MaxSize>>20)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errSlow)
	defer cancel()

	// The decoders of images and HTML are not ours: they may panic, and they have
	// passes that no context stops. The caller need not wait for those to end.
	var (
		doc  *Document
		done = make(chan error, 1)
	)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				done <- fmt.Errorf("the file is damaged (%v); get a new copy", fault)
			}
		}()
		var err error
		doc, err = converter(ctx, data)
		done <- err
	}()
	select {
	case <-ctx.Done():
	case err = <-done:
	}
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, err
	}
	return doc, nil
}

// An interruptible reader lets a context stop a parser that takes none.
type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.r.Read(p[:min(len(p), 512)])
}
