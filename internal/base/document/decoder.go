package document

import (
	"bufio"
	"io"
)

const bom = "\uFEFF"

// A decoder streams a text as UTF-8, without a byte-order mark. Unless the
// encoding is stated, it passes ASCII through and decides at the first other
// byte, which in a table or a log may be far from the start.
type decoder struct {
	file     *bufio.Reader
	declared Encoding
	encoding Encoding
	decoded  io.Reader // nil until the encoding is known
}

func newDecoder(file *bufio.Reader, head []byte, contentType string) *decoder {
	d := &decoder{file: file, declared: declaredEncoding(head)}
	if e := statedEncoding(head, contentType); e.known() {
		if mark, err := e.Encode(bom); err == nil && has(head, 0, string(mark)) {
			_, _ = file.Discard(len(mark)) // it is in the buffer
		}
		d.settle(e)
	}
	return d
}

func (d *decoder) settle(e Encoding) {
	d.encoding, d.decoded = e, d.file
	if e.Name != utf8Encoding.Name {
		d.decoded = e.codec.NewDecoder().Reader(d.file)
	}
}

func (d *decoder) Read(p []byte) (int, error) {
	if d.decoded == nil {
		sample, err := Peek(d.file)
		if err != nil {
			return 0, err
		}
		if n := asciiPrefix(sample); n > 0 {
			return d.file.Read(p[:min(n, len(p))])
		}
		d.settle(guessEncoding(sample, d.declared))
	}
	return d.decoded.Read(p)
}
