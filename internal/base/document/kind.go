package document

import (
	"bytes"
	"errors"
)

type kind int

const (
	kindOther kind = iota
	kindText
	kindPDF
	kindZip
	kindImage
)

// IsText reports whether a file that starts with head is text, in any encoding.
func IsText(head []byte) bool { return kindOf(head) == kindText }

func kindOf(head []byte) kind {
	head = head[:min(len(head), SniffSize)]
	switch _, isImage := imageFormatOf(head); {
	case isImage:
		return kindImage
	case has(bytes.TrimLeft(head, "\uFEFF \r\n"), 0, "%PDF-"):
		return kindPDF
	case has(head, 0, "PK\x03\x04"):
		return kindZip
	case bytes.IndexByte(head, 0) < 0 || wideEncoding(head).known():
		return kindText
	}
	return kindOther
}

func has(head []byte, offset int, magic string) bool {
	return len(head) >= offset && bytes.HasPrefix(head[offset:], []byte(magic))
}

// refusal says what to do about a format that cannot be read.
func refusal(head []byte) error {
	switch {
	case has(head, 0, "\xD0\xCF\x11\xE0"):
		return errors.New("this is an old Office file (.doc, .xls, .ppt), or one encrypted with a password; save it as docx, xlsx or PDF without a password, " +
			"for example with soffice --headless --convert-to pdf")
	case has(head, 0, "II*\x00"), has(head, 0, "MM\x00*"), has(head, 0, "BM") && has(head, 6, "\x00\x00\x00\x00"),
		has(head, 4, "ftyphei"), has(head, 4, "ftypmif1"), has(head, 4, "ftypavif"):
		return errors.New("this is a TIFF, BMP, HEIC or AVIF image; convert it to PNG or JPEG")
	}
	return ErrBinary
}
