package toolbox

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"

	"github.com/steward/steward"
)

type listArgs struct {
	Path string `json:"path,omitempty"`
}

func (b *box) listTool() steward.Tool {
	return steward.Func("list_directory", "List a folder, by default the working one.", b.listDirectory).ReadOnly()
}

func (b *box) listDirectory(ctx context.Context, in listArgs) (string, error) {
	return use(ctx, b, cmp.Or(in.Path, "."), func(t *target) (string, error) {
		if err := t.needFolder(); err != nil {
			return "", err
		}
		entries, err := t.dir.entries(t.banned)
		if err != nil {
			return "", err
		}
		p := b.newPage(b.MaxEntries)
		if len(entries) == 0 {
			return p.with("The folder is empty."), nil
		}
		for _, entry := range entries {
			if !p.add(describe(entry) + "\n") {
				return p.with(fmt.Sprintf("Showing %d of %d entries. For the others, use find_files with a pattern such as ./[n-z]*.", p.lines, len(entries))), nil
			}
		}
		return p.with(), nil
	})
}

func describe(entry fs.FileInfo) string {
	name := printable(entry.Name())
	switch entry.Mode().Type() {
	case 0:
		return fmt.Sprintf("%s (%d B)", name, entry.Size())
	case fs.ModeDir:
		return name + "/"
	case fs.ModeSymlink:
		return name + " (link)"
	}
	return name + " (special)"
}
