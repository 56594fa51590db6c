package pdf

import (
	"iter"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
)

const (
	maxCode      = 0xFFFF
	maxGlyphText = 64 // bytes; a ligature has a few
	unknown      = "\uFFFD"
)

// A font says what its codes mean, and how wide they are at size 1.
type font struct {
	codeSize     int
	texts        map[int]string
	widths       map[int]float64
	defaultWidth float64
	charset      encoding.Encoding // set if strings are in a national encoding
}

type glyph struct {
	text    string
	width   float64
	isSpace bool // word spacing applies
}

func (ft *font) glyphs(s string) iter.Seq[glyph] {
	return func(yield func(glyph) bool) {
		if ft.charset != nil {
			text, _ := ft.charset.NewDecoder().String(s) // what is invalid is replaced
			for _, r := range text {
				g := glyph{text: string(r), width: 1}
				if r < 0x80 {
					g.width = 0.5
				}
				if !yield(g) {
					return
				}
			}
			return
		}
		for ; len(s) >= ft.codeSize; s = s[ft.codeSize:] {
			code := codeOf(s[:ft.codeSize])
			g := glyph{text: unknown, width: ft.defaultWidth, isSpace: s[:ft.codeSize] == " "}
			if text, ok := ft.texts[code]; ok {
				g.text = text
			}
			if width, ok := ft.widths[code]; ok {
				g.width = width
			}
			if !yield(g) {
				return
			}
		}
	}
}

func codeOf(s string) (code int) {
	for i := range min(len(s), 2) {
		code = code<<8 | int(s[i])
	}
	return code
}

func (f *File) font(v any) *font {
	id, shared := v.(ref)
	if ft := f.fonts[id]; shared && ft != nil {
		return ft
	}
	d := f.dict(v)
	ft := &font{codeSize: 1, texts: map[int]string{}, widths: map[int]float64{}}
	if f.name(d["Subtype"]) == "Type0" {
		f.loadComposite(ft, d)
	} else {
		f.loadEncoding(ft, d)
		f.loadWidths(ft, d)
	}
	f.loadToUnicode(ft, d["ToUnicode"])
	if shared {
		f.fonts[id] = ft
	}
	return ft
}

func (f *File) loadWidths(ft *font, d dict) {
	unit := 0.001
	if scale := f.list(d["FontMatrix"]); scale != nil {
		unit = f.number(scale.at(0))
	}
	widths, first := f.list(d["Widths"]), int(f.number(d["FirstChar"]))
	for i, width := range widths[:min(len(widths), 256)] {
		ft.widths[first+i] = f.number(width) * unit
	}
	if widths == nil {
		for code, text := range ft.texts {
			ft.widths[code] = estimateWidth(string(f.name(d["BaseFont"])), text)
		}
	}
	f.spend(256 * valueSize)
}

// estimateWidth serves the standard fonts, which may come without widths.
func estimateWidth(family, text string) float64 {
	width := 0.55
	switch {
	case strings.HasPrefix(family, "Courier"):
		return 0.6
	case strings.ContainsAny(text, "ijl'|"):
		width = 0.23
	case strings.ContainsAny(text, " ftI.,:;!/[]"):
		width = 0.28
	case strings.ContainsAny(text, "r-()"):
		width = 0.33
	case strings.ContainsAny(text, "cksvxyzJ"):
		width = 0.5
	case strings.ContainsAny(text, "mMW%@"):
		width = 0.86
	case text == "w" || text != strings.ToLower(text):
		width = 0.7
	}
	if strings.HasPrefix(family, "Times") {
		width = max(0.9*width, 0.26)
	}
	if strings.Contains(family, "Bold") {
		width *= 1.07
	}
	return width
}

func (f *File) loadComposite(ft *font, d dict) {
	ft.codeSize, ft.defaultWidth = 2, 1
	ft.charset = charsetOf(string(f.name(d["Encoding"])))
	inner := f.dict(f.list(d["DescendantFonts"]).at(0))
	if inner["DW"] != nil {
		ft.defaultWidth = f.number(inner["DW"]) / 1000
	}
	// An entry is "first [width ...]" or "first last width".
	covered := 0
	for w := f.list(inner["W"]); len(w) >= 2 && f.spend(valueSize); {
		first := max(0, int(f.number(w[0])))
		if each, ok := f.resolve(w[1]).(array); ok {
			for i := 0; i < len(each) && f.spend(valueSize); i++ {
				ft.widths[first+i] = f.number(each[i]) / 1000
			}
			w = w[2:]
			continue
		}
		last := min(int(f.number(w[1])), maxCode)
		// Ranges that go over the same codes again and again are no font.
		if covered += max(0, last-first); covered > 4*maxCode {
			f.fail(errTooLarge)
		}
		for code := first; code <= last && f.spend(valueSize); code++ {
			ft.widths[code] = f.number(w.at(2)) / 1000
		}
		w = w[min(3, len(w)):]
	}
}

// charsetOf knows the predefined character maps by their names.
func charsetOf(cmap string) encoding.Encoding {
	switch has := func(part string) bool { return strings.Contains(cmap, part) }; {
	case has("UCS2"), has("UTF16"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case has("RKSJ"):
		return japanese.ShiftJIS
	case has("GB") && has("EUC"), has("GBK"):
		return simplifiedchinese.GB18030
	case has("B5"):
		return traditionalchinese.Big5
	case has("KSC"):
		return korean.EUCKR
	}
	return nil
}

func (f *File) loadToUnicode(ft *font, cmap any) {
	set := func(code int, target any, step int) {
		s, _ := target.(string)
		var units []uint16
		for s = s[:min(len(s), maxGlyphText)]; s != ""; s = s[min(2, len(s)):] {
			units = append(units, uint16(codeOf(s)))
		}
		if len(units) > 0 {
			units[len(units)-1] += uint16(step)
		}
		ft.texts[code] = string(utf16.Decode(units))
	}
	p := parser{f, f.unpack(cmap)}
	for op, in := range p.operations {
		for ; op == "endbfchar" && len(in) >= 2 && f.spend(valueSize); in = in[2:] {
			set(codeOf(as[string](f, in[0])), in[1], 0)
		}
		for ; op == "endbfrange" && len(in) >= 3; in = in[3:] {
			first, last := codeOf(as[string](f, in[0])), codeOf(as[string](f, in[1]))
			for i := 0; first+i <= last && f.spend(valueSize); i++ {
				if each, ok := in[2].(array); ok {
					set(first+i, each.at(i), 0)
				} else {
					set(first+i, in[2], i)
				}
			}
		}
	}
}
