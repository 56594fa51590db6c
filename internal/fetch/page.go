package fetch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/document"
)

const (
	maxDownload = 3_000_000 // of text, after decompression; part of a document is useless, so those have their own limit
	maxReturned = 45_000
)

// read turns a response into a result that starts offset bytes into its text.
func read(resp *http.Response, offset int) (steward.Result, error) {
	defer resp.Body.Close()
	address := resp.Request.URL.String()
	result, err := content(resp, offset)
	switch {
	case errors.Is(err, document.ErrBinary), errors.Is(err, document.ErrArchive):
		return steward.Result{}, fmt.Errorf("%s (%s) holds a binary file; apart from PDF, docx and xlsx, only text and images can be read", address, resp.Status)
	case err != nil:
		return steward.Result{}, fmt.Errorf("reading %s (%s): %w", address, resp.Status, err)
	case resp.StatusCode/100 != 2:
		return steward.Result{Text: "Error: HTTP " + resp.Status + " from " + address + "\n" + result.Text, IsError: true}, nil
	}
	return result, nil
}

func content(resp *http.Response, offset int) (steward.Result, error) {
	body := bufio.NewReaderSize(resp.Body, document.SniffSize)
	head, err := document.Peek(body)
	if err != nil {
		return steward.Result{}, err
	}
	download := &io.LimitedReader{R: body, N: document.MaxSize + 1}
	if document.IsText(head) {
		download.N = maxDownload + 1
	}
	address := resp.Request.URL.String()
	doc, err := document.Open(resp.Request.Context(), download, document.Options{ContentType: resp.Header.Get("Content-Type"), URL: address})
	if err != nil {
		return steward.Result{}, err
	}
	if doc.Image != nil {
		return steward.Result{Text: address + "\n[" + doc.Note() + "]", Images: []steward.Image{*doc.Image}}, nil
	}
	all, err := io.ReadAll(doc.Text)
	if err != nil {
		return steward.Result{}, err
	}
	text := page(strings.ToValidUTF8(string(all), "\uFFFD"), offset, access.OutputLimit(resp.Request.Context(), maxReturned))
	if note := doc.Note(); note != "" {
		text += "\n[" + note + "]"
	}
	if download.N == 0 {
		text += "\n[The download was cut at 3 MB.]"
	}
	return steward.Result{Text: text}, nil
}

func page(text string, offset, limit int) string {
	if offset > len(text) {
		return fmt.Sprintf("[The text has only %d bytes.]", len(text))
	}
	end := min(len(text), offset+limit)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	part := strings.ToValidUTF8(text[offset:end], "")
	if end < len(text) {
		part += fmt.Sprintf("\n[Cut: the text has %d bytes. For more, fetch it again with offset %d.]", len(text), end)
	}
	return part
}
