package toolbox_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/steward/steward/toolbox"
)

// wantRefused tries path with every file tool.
func (k kit) wantRefused(path, why string) {
	k.Helper()
	why = path + ": " + why
	k.wantError("read_file", args{Path: path}, why)
	k.wantError("write_file", args{Path: path, Content: "x"}, why)
	k.wantError("edit_file", args{Path: path, Old: "secret", New: "x"}, why)
	k.wantError("list_directory", args{Path: path}, why)
	k.wantError("find_files", args{Path: path, Pattern: "*"}, why)
	k.wantError("grep", args{Path: path, Pattern: "."}, why)
}

const (
	outside   = "this leads outside"
	offLimits = "this path is off limits"
)

func TestNoWayOut(t *testing.T) {
	root := tree(t, files{
		"ws2/a": "secret", "ws/folder": "-> ../ws2", "ws/file": "-> $ROOT/ws2/a", "ws/dangling": "-> ../ws2/new",
		"ws/loop": "-> loop",
	})
	t.Setenv("HOME", root)
	k := newKit(t, toolbox.Config{Dir: root + "/ws"})
	for _, path := range []string{
		"..", "../ws2/a", root + "/ws2/a", "~/ws2/a", "absent/../../ws2/a", "folder", "folder/a", "folder/new", "folder/..",
		"file", "dangling",
	} {
		k.wantRefused(path, outside)
	}
	k.wantRefused("loop", "its symbolic links form a loop")
	for _, pattern := range []string{"../**", "folder/*", root + "/ws2/*", "~/*"} {
		k.wantError("find_files", args{Pattern: pattern}, outside)
	}
	k.want("find_files", args{Pattern: "a"}, "[No matches.]")
	k.want("grep", args{Pattern: "secret"}, "[No matches.]")
	k.wantFile("../ws2/a", "secret")
	k.wantNoFile("../ws2/new")
}

func TestWaysIn(t *testing.T) {
	root := tree(t, files{
		"ws/sub/a": "A", "ws/abs": "-> $ROOT/ws/sub/a", "ws/rel": "-> sub", "ws/other": "-> ../more/b", "more/b": "A",
		"alias": "-> ws",
	})
	t.Setenv("HOME", root)
	k := newKit(t, toolbox.Config{Dir: "~/alias", Allowed: []string{".", "~/more"}})
	for _, path := range []string{
		"sub/a", "./sub//a", "abs", "rel/a", "rel/../abs", "other", "../ws/sub/a", "~/ws/sub/a", root + "/alias/sub/a",
	} {
		k.want("read_file", args{Path: path}, "A")
	}
	k.want("grep", args{Pattern: "A"}, "sub/a:1:A\n")
	k.want("grep", args{Pattern: "A", Path: "../more"}, root+"/more/b:1:A\n")
}

func TestDirDefaultsToTheFolderAtTheTime(t *testing.T) {
	t.Chdir(tree(t, files{"a": "A"}))
	k := newKit(t, toolbox.Config{})
	t.Chdir(t.TempDir())
	k.want("read_file", args{Path: "a"}, "A")
}

func TestAllowedFiles(t *testing.T) {
	root := tree(t, files{"one": "1", "two": "secret"})
	k := newKit(t, toolbox.Config{Dir: root, Allowed: []string{"one", "later/deep/three"}})
	k.want("read_file", args{Path: "one"}, "1")
	k.text("write_file", args{Path: "one", Content: "I"})
	k.wantFile("one", "I")
	k.wantError("read_file", args{Path: "later/deep/three"}, "does not exist")
	k.text("write_file", args{Path: "later/deep/three", Content: "3"})
	k.wantFile("later/deep/three", "3")
	for _, path := range []string{".", "two", "later/four"} {
		k.wantRefused(path, outside)
	}
	newKit(t, toolbox.Config{Dir: root, Allowed: []string{}}).wantRefused("one", offLimits)
}

func TestDenied(t *testing.T) {
	root := tree(t, files{
		"home/key": "secret", "home/skills/s": "skill", "home/skills/up": "-> ../key", "homely": "open", "token": "secret",
		"link": "-> home", "keylink": "-> $ROOT/home/key",
	})
	check(t, os.Link(root+"/token", root+"/twin"))
	k := newKit(t, toolbox.Config{
		Dir:     root,
		Allowed: []string{".", "home", "home/skills", "keylink"},
		Denied:  []string{"home", "token", "future"},
	})
	for _, path := range []string{
		"home", "home/key", "home/new", "link/key", "keylink", "home/skills/up", "home/skills/../key",
		"token", "twin", "future/x", "FUTURE/x",
	} {
		k.wantRefused(path, offLimits)
	}
	k.want("read_file", args{Path: "homely"}, "open")
	k.want("read_file", args{Path: "home/skills/s"}, "skill")
	k.want("grep", args{Path: "home/skills", Pattern: "."}, "home/skills/s:1:skill\n")
	k.want("grep", args{Pattern: "."}, "homely:1:open\n")
	k.want("find_files", args{Pattern: "*"}, "homely\nkeylink\nlink\n")
	k.want("list_directory", args{}, "homely (4 B)\nkeylink (link)\nlink (link)\n")
}

func TestDeniedByALinkToIt(t *testing.T) {
	root := tree(t, files{"real/key": "secret", "real/skills/s": "skill", "home": "-> real"})
	k := newKit(t, toolbox.Config{Dir: root, Allowed: []string{".", "home/skills"}, Denied: []string{"home"}})
	k.wantRefused("real/key", offLimits)
	k.want("read_file", args{Path: "real/skills/s"}, "skill")
}

func TestALinkThatAppearsAfterTheCheck(t *testing.T) {
	for _, elsewhere := range []string{"../outside", "denied"} {
		dir := filepath.Join(tree(t, files{"outside/": "", "ws/denied/": ""}), "ws")
		k := newKit(t, toolbox.Config{Dir: dir, Denied: []string{"denied"}, BeforeWrite: func(context.Context, toolbox.Change) error {
			return os.Symlink(elsewhere, dir+"/new")
		}})
		k.wantError("write_file", args{Path: "new/x", Content: "x"}, "changed it meanwhile")
		k.wantNoFile(elsewhere + "/x")
	}
}
