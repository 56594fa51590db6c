// Package office turns Word documents (docx) and Excel workbooks (xlsx) into
// Markdown, within fixed limits of memory.
package office

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
)

const (
	maxUnpacked = 128 << 20 // all the parts that are read
	maxText     = 16 << 20
)

// ErrOtherZip is the error for an archive that is neither docx nor xlsx.
var ErrOtherZip = errors.New("this is a ZIP archive, not a document; unpack it and read the files in it")

var errTooLarge = fmt.Errorf("the document is too large once unpacked (the limits are %d MiB of XML and %d MiB of text); split it, or save a sheet as CSV",
	maxUnpacked>>20, maxText>>20)

func damaged(err error) error { return fmt.Errorf("the document is damaged (%w); get a new copy", err) }

// A conversion reads one archive. After the first fault, nothing more is done.
type conversion struct {
	ctx      context.Context
	parts    map[string]*zip.File
	unpacked uint64
	nodes    int // that are held
	out      strings.Builder
	err      error
}

// Markdown converts a docx or xlsx file.
func Markdown(ctx context.Context, data []byte) (string, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		if !bytes.Contains(data, []byte(".xml")) {
			return "", ErrOtherZip
		}
		return "", damaged(err)
	}
	c := &conversion{ctx: ctx, parts: map[string]*zip.File{}}
	for _, file := range archive.File {
		c.parts[strings.ToLower(file.Name)] = file
	}
	switch main := c.links("").ofKind("officeDocument"); {
	case c.err != nil:
	case strings.HasPrefix(main, "word/"):
		c.document(main)
	case strings.HasPrefix(main, "xl/") && path.Ext(main) == ".xml":
		c.workbook(main)
	case strings.HasPrefix(main, "ppt/"):
		return "", errors.New("this is a PowerPoint file; export it as PDF and read that")
	case main != "" || c.parts["content.xml"] != nil:
		return "", errors.New("this is an OpenDocument, xlsb or other office file; save it as docx, xlsx or PDF and read that")
	default:
		return "", ErrOtherZip
	}
	if c.err != nil {
		return "", c.err
	}
	return strings.TrimSpace(c.out.String()), nil
}

func (c *conversion) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *conversion) write(texts ...string) {
	for _, text := range texts {
		if c.out.Len()+len(text) > maxText {
			c.fail(errTooLarge)
			return
		}
		c.out.WriteString(text)
	}
}

// row writes a row of a table, and under the first the rule that Markdown needs.
func (c *conversion) row(cells []string, first bool) {
	for _, cell := range cells {
		if c.err != nil {
			return
		}
		c.write("| ", strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(cell), "|", `\|`), "\n", "<br>"), " ")
	}
	c.write("|\n")
	if first {
		c.write(strings.Repeat("|---", len(cells)), "|\n")
	}
}

// A link leads from one part to another, or to a web address.
type link struct{ kind, target string }

type links map[string]link

func (c *conversion) links(part string) links {
	dir, base := path.Split(part)
	found, source := links{}, dir+"_rels/"+base+".rels"
	if c.parts[strings.ToLower(source)] == nil {
		return found
	}
	for _, n := range c.tree(source).children {
		target := n.attr("Target")
		switch {
		case n.attr("TargetMode") == "External":
		case strings.HasPrefix(target, "/"):
			target = target[1:]
		default:
			target = path.Join(dir, target)
		}
		found[n.attr("Id")] = link{path.Base(n.attr("Type")), target}
	}
	return found
}

func (l links) ofKind(kind string) string {
	for _, link := range l {
		if link.kind == kind {
			return link.target
		}
	}
	return ""
}
