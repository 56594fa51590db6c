package pdf

import (
	"bytes"
	"compress/flate"
	"encoding/ascii85"
	"errors"
	"fmt"
	"io"

	"golang.org/x/image/tiff/lzw"
)

// unpack returns the content of a stream, or nothing if v is not one.
func (f *File) unpack(v any) []byte {
	s := as[*stream](f, v)
	if s == nil || !f.spend(len(s.raw)) {
		return nil
	}
	data := s.raw
	if f.cipher != nil {
		data = f.cipher.decrypt(s)
	}
	for i, filter := range f.list(s.dict["Filter"]) {
		r := decoder(f.name(filter), data)
		if r == nil || f.number(f.dict(f.list(s.dict["DecodeParms"]).at(i))["Predictor"]) > 1 {
			f.fail(fmt.Errorf("the PDF packs its text in a rare way (%.40s); print it to a new PDF", f.name(filter)))
			return nil
		}
		var err error
		data, err = io.ReadAll(io.LimitReader(r, maxStream+1))
		// Some writers leave out the last, empty block, and viewers accept that.
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			f.fail(damaged("object %d: %w", s.id, err))
		}
		if len(data) > maxStream {
			f.fail(errTooLarge)
		}
		if !f.spend(len(data)) {
			return nil
		}
	}
	return data
}

// decoder knows the filters that are used for text. Pictures are never unpacked.
func decoder(filter name, data []byte) io.Reader {
	switch filter {
	case "FlateDecode":
		return flate.NewReader(bytes.NewReader(data[min(2, len(data)):])) // after zlib's header
	case "LZWDecode":
		return lzw.NewReader(bytes.NewReader(data), lzw.MSB, 8)
	case "ASCII85Decode":
		data, _, _ = bytes.Cut(data, []byte("~"))
		return ascii85.NewDecoder(bytes.NewReader(data))
	case "ASCIIHexDecode":
		return bytes.NewReader(unhex(data))
	}
	return nil
}
