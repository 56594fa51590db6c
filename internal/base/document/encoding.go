package document

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// An Encoding is the way a text is stored. A byte-order mark counts as text.
type Encoding struct {
	Name    string
	Assumed bool // it is a legacy encoding, and nothing in the file names it

	codec encoding.Encoding
}

var utf8Encoding = Encoding{Name: "UTF-8", codec: encoding.Nop}

func (e Encoding) known() bool { return e.codec != nil }

// IsUnicode reports whether the encoding can hold any text.
func (e Encoding) IsUnicode() bool { return strings.HasPrefix(e.Name, "UTF-") }

func (e Encoding) note() string {
	switch {
	case !e.known() || e.Name == utf8Encoding.Name:
		return ""
	case e.Assumed:
		return "Not UTF-8; " + e.Name + " was assumed."
	}
	return "Decoded from " + e.Name + "."
}

// EncodingOf returns the encoding in which [Open] would read a text.
func EncodingOf(data []byte) Encoding {
	head := data[:min(len(data), SniffSize)]
	if e := statedEncoding(head, ""); e.known() {
		return e
	}
	rest := data[asciiPrefix(data):]
	return guessEncoding(rest[:min(len(rest), SniffSize)], declaredEncoding(head))
}

// Decode leaves UTF-8 as it is. In other encodings, what is invalid is lost.
func (e Encoding) Decode(data []byte) string {
	text, _ := e.codec.NewDecoder().Bytes(data) // these decoders replace, and do not fail
	return string(text)
}

// Encode fails if the encoding lacks one of the characters.
func (e Encoding) Encode(text string) ([]byte, error) {
	data, err := e.codec.NewEncoder().Bytes([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the file is in %s, which lacks a character of the new text; do without it, or convert the file to UTF-8 first", e.Name)
	}
	return data, nil
}

// statedEncoding returns the encoding if the file's start or its server settles it.
func statedEncoding(head []byte, contentType string) Encoding {
	if e := wideEncoding(head); e.known() {
		return e
	}
	if has(head, 0, bom) {
		return utf8Encoding
	}
	return declaredEncoding([]byte(contentType))
}

// wideEncoding recognises UTF-16 and UTF-32.
func wideEncoding(head []byte) Encoding {
	little := Encoding{Name: "UTF-16LE", codec: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}
	big := Encoding{Name: "UTF-16BE", codec: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}
	switch {
	case has(head, 0, "\xFF\xFE\x00\x00"):
		return Encoding{Name: "UTF-32LE", codec: utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)}
	case has(head, 0, "\x00\x00\xFE\xFF"):
		return Encoding{Name: "UTF-32BE", codec: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)}
	case has(head, 0, "\xFF\xFE"):
		return little
	case has(head, 0, "\xFE\xFF"):
		return big
	case len(head) < 4 || len(head)%2 != 0 || bytes.IndexByte(head, 0) < 0:
	case looksLikeUTF16(head, 1):
		return little
	case looksLikeUTF16(head, 0):
		return big
	}
	return Encoding{}
}

// looksLikeUTF16 asks for what text in any script has and other data lacks:
// some ASCII, if only spaces and line ends, and no control characters. High is
// the place of each pair's more significant byte.
func looksLikeUTF16(head []byte, high int) bool {
	ascii, swapped := 0, 0
	for i := 0; i < len(head); i += 2 {
		switch hi, lo := head[i+high], head[i+1-high]; {
		case hi == 0 && lo < ' ' && strings.IndexByte("\t\n\f\r\x1B", lo) < 0:
			return false
		case hi == 0:
			ascii++
		case lo == 0:
			swapped++
		}
	}
	return ascii >= max(2, len(head)/100) && ascii > 4*swapped
}

// declaredEncoding finds "charset=x" in a content type or an HTML head.
func declaredEncoding(head []byte) Encoding {
	lower := strings.ToLower(string(head[:min(len(head), 1024)]))
	_, label, found := strings.Cut(lower, "charset=")
	if !found {
		return Encoding{}
	}
	label = strings.TrimLeft(label, `"' `)
	if end := strings.IndexAny(label, "\"'; />\r\n"); end >= 0 {
		label = label[:end]
	}
	return named(label)
}

func named(label string) Encoding {
	codec, err := htmlindex.Get(label)
	if err != nil || codec == encoding.Replacement {
		return Encoding{}
	}
	if codec == unicode.UTF8 {
		return utf8Encoding
	}
	name, _ := htmlindex.Name(codec) // it came from the index
	return Encoding{Name: strings.Replace(name, "windows", "Windows", 1), codec: codec}
}

// guessEncoding judges a sample that starts where the file stops being ASCII.
// What the file declares comes second to UTF-8: it often outlives a conversion.
func guessEncoding(sample []byte, declared Encoding) Encoding {
	if mostlyUTF8(sample) {
		return utf8Encoding
	}
	if declared.known() && !strings.HasPrefix(strings.ToUpper(declared.Name), "UTF-") {
		return declared
	}
	e := detect(sample)
	if !e.known() {
		e = Encoding{Name: "Windows-1252", codec: charmap.Windows1252}
	}
	e.Assumed = true
	return e
}

// detect recognises legacy encodings other than the Western one.
func detect(sample []byte) Encoding {
	if looksWestern(sample) {
		return Encoding{}
	}
	results, err := chardet.NewTextDetector().DetectAll(sample)
	if err != nil {
		return Encoding{}
	}
	// DetectBest breaks ties by chance, and an edit must guess as the read did.
	best := slices.MinFunc(results, func(a, b chardet.Result) int {
		return cmp.Or(b.Confidence-a.Confidence, strings.Compare(a.Charset, b.Charset))
	})
	// A confidence of 10 means only that the detector has found no fault.
	if best.Confidence <= 10 || strings.HasPrefix(best.Charset, "UTF") {
		return Encoding{}
	}
	return named(strings.Replace(best.Charset, "GB-", "GB", 1))
}

// looksWestern reports whether most bytes outside ASCII stand alone, as accents
// and signs do. In other scripts they come in runs.
func looksWestern(sample []byte) bool {
	alone, high := 0, 0
	for i, c := range sample {
		if c < utf8.RuneSelf {
			continue
		}
		high++
		if (i == 0 || sample[i-1] < utf8.RuneSelf) && (i+1 == len(sample) || sample[i+1] < utf8.RuneSelf) {
			alone++
		}
	}
	return high < 8 || 2*alone > high
}

// mostlyUTF8 forgives stray bytes, which logs have, and a split last character.
func mostlyUTF8(sample []byte) bool {
	balance := 0
	for cut := len(sample) == SniffSize; len(sample) > 0 && (!cut || utf8.FullRune(sample)); {
		r, size := utf8.DecodeRune(sample)
		if size > 1 {
			balance++
		} else if r == utf8.RuneError {
			balance--
		}
		sample = sample[size:]
	}
	return balance >= 0
}

func asciiPrefix(data []byte) int {
	for i, c := range data {
		if c >= utf8.RuneSelf {
			return i
		}
	}
	return len(data)
}
