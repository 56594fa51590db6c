package document

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/document/pdf"
)

// pdfText returns the chosen pages, each under a marker.
func pdfText(ctx context.Context, data []byte, pages string) (string, error) {
	file, err := pdf.Open(ctx, data)
	if err != nil {
		return "", err
	}
	chosen, err := choosePages(cmp.Or(pages, "1-"), file.Pages())
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for number := 1; number <= file.Pages(); number++ {
		if !chosen[number] {
			continue
		}
		text, err := file.Text(number)
		switch {
		case err != nil:
			return "", fmt.Errorf("page %d: %w", number, err)
		case text == "":
			text = "[This page has no text. If it is a scan, it needs OCR, or to be saved as an image.]"
		case 2*strings.Count(text, "\uFFFD") > utf8.RuneCountInString(text):
			text = "[This page has no text that can be extracted, as its fonts do not name their characters. It needs OCR, or to be saved as an image.]"
		}
		if fmt.Fprintf(&out, "[Page %d of %d]\n%s\n\n", number, file.Pages(), text); out.Len() > maxText {
			return "", fmt.Errorf("the PDF has over %d MiB of text; read fewer pages", maxText>>20)
		}
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}

// choosePages reads a list of ranges. A range may run past the last page.
func choosePages(ranges string, count int) ([]bool, error) {
	chosen := make([]bool, count+1)
	for part := range strings.SplitSeq(strings.ReplaceAll(ranges, " ", ""), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(cmp.Or(to, strconv.Itoa(max(first, count))))
		switch {
		case errFirst != nil || errLast != nil || first < 1 || last < first:
			return nil, errors.New(`pages must be like "3", "2-5" or "1,4-"; the first page is 1`)
		case first > count:
			return nil, fmt.Errorf("there is no page %d; the last page is %d", first, count)
		}
		for number := first; number <= min(last, count); number++ {
			chosen[number] = true
		}
	}
	return chosen, nil
}
