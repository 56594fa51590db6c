package fetch

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html/charset"

	"github.com/steward/steward"
)

const (
	maxDownload = 3_000_000 // after decompression; also within the APIs' limit for an image
	maxReturned = 45_000
)

// read turns a response into a result that starts offset bytes into its text.
func read(resp *http.Response, offset int) (steward.Result, error) {
	defer resp.Body.Close()
	address := resp.Request.URL.String()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxDownload+1))
	if err != nil {
		return steward.Result{}, fmt.Errorf("reading %s: %w", address, err)
	}
	whole := len(body) <= maxDownload
	switch sniffed := http.DetectContentType(body); {
	case whole && resp.StatusCode/100 == 2 && strings.Contains("image/png image/jpeg image/gif image/webp", sniffed):
		return steward.Result{Text: address, Images: []steward.Image{{MediaType: sniffed, Data: body}}}, nil
	case !strings.HasPrefix(sniffed, "text/"):
		return steward.Result{}, fmt.Errorf("%s (%s) holds %s, and only text and images up to 3 MB can be read", address, resp.Status, sniffed)
	}

	text, err := textOf(body, resp.Header.Get("Content-Type"), address)
	if err != nil {
		return steward.Result{}, fmt.Errorf("reading %s: %w", address, err)
	}
	text = page(text, offset)
	if !whole {
		text += "\n[The download was cut at 3 MB.]"
	}
	if resp.StatusCode/100 != 2 {
		return steward.Result{Text: "Error: HTTP " + resp.Status + " from " + address + "\n" + text, IsError: true}, nil
	}
	return steward.Result{Text: text}, nil
}

func textOf(body []byte, contentType, address string) (string, error) {
	if contentType == "" {
		contentType = http.DetectContentType(body)
	}
	// The guess looks only at the start, and takes plain ASCII there for Windows-1252.
	if encoding, _, certain := charset.DetermineEncoding(body, contentType); certain || !nearlyUTF8(body) {
		var err error
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", err
		}
	}
	text := strings.TrimPrefix(strings.ToValidUTF8(string(body), "\uFFFD"), "\uFEFF")
	if mediaType, _, _ := mime.ParseMediaType(contentType); !strings.Contains(mediaType, "html") {
		return text, nil
	}
	return converter.NewConverter(converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin())).
		ConvertString(text, converter.WithDomain(address))
}

// nearlyUTF8 forgives a last character that the limit has split.
func nearlyUTF8(body []byte) bool {
	if len(body) > maxDownload {
		return len(bytes.ToValidUTF8(body, nil)) > len(body)-utf8.UTFMax
	}
	return utf8.Valid(body)
}

func page(text string, offset int) string {
	if offset > len(text) {
		return fmt.Sprintf("[The text has only %d bytes.]", len(text))
	}
	end := min(len(text), offset+maxReturned)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	part := strings.ToValidUTF8(text[offset:end], "")
	if end < len(text) {
		part += fmt.Sprintf("\n[Cut: the text has %d bytes. For more, fetch it again with offset %d.]", len(text), end)
	}
	return part
}
