package toolbox_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/steward/steward/toolbox"
)

var project = files{
	"main.go":                 "\uFEFFpackage main\r\n// TODO: more\r\n",
	"src/a.go":                "package a\n",
	"src/deep/b.go":           "package b\n// todo",
	"src/logo.bin":            "package\x00",
	".hidden/c.go":            "",
	".git/config":             "package git\n",
	"src/node_modules/m/d.go": "package d\n",
}

func TestList(t *testing.T) {
	k := kitWith(t, project)
	k.want("list_directory", args{}, ".git/\n.hidden/\nmain.go (32 B)\nsrc/\n")
	k.want("list_directory", args{Path: "src/deep/"}, "b.go (17 B)\n")
	k.wantError("list_directory", args{Path: "main.go"}, "read_file")
	k.wantError("list_directory", args{Path: "absent"}, "absent: file does not exist")
	kitWith(t, files{"a\nb": ""}).want("list_directory", args{}, `"a\nb" (0 B)`+"\n")
}

func TestFind(t *testing.T) {
	k := kitWith(t, project)
	for a, want := range map[args]string{
		{Pattern: "*.go"}:                           ".hidden/c.go main.go src/a.go src/deep/b.go",
		{Pattern: "./*.go"}:                         "main.go",
		{Pattern: "*/*.go"}:                         ".hidden/c.go src/a.go",
		{Pattern: "src/**/*.{go,bin}"}:              "src/a.go src/deep/b.go src/logo.bin",
		{Pattern: "*.go", Path: "src"}:              "src/a.go src/deep/b.go",
		{Pattern: "./*.go", Path: "src"}:            "src/a.go",
		{Pattern: "deep/*", Path: "src/"}:           "src/deep/b.go",
		{Pattern: k.path("src/*.go"), Path: "x"}:    "src/a.go",
		{Pattern: "deep/"}:                          "src/deep/",
		{Pattern: "node_modules"}:                   "src/node_modules/",
		{Pattern: "**/node_modules/**/*.go"}:        "src/node_modules/m/d.go",
		{Pattern: "*.go", Path: "src/node_modules"}: "src/node_modules/m/d.go",
		{Pattern: ".git/*"}:                         ".git/config",
	} {
		k.want("find_files", a, strings.ReplaceAll(want, " ", "\n")+"\n")
	}
	k.want("find_files", args{Pattern: "config"}, "[No matches.]")
	k.wantError("find_files", args{Pattern: "[a"}, "not a valid glob")
}

func TestGrep(t *testing.T) {
	k := kitWith(t, project)
	k.want("grep", args{Pattern: `^package \w*$`}, "main.go:1:package main\nsrc/a.go:1:package a\nsrc/deep/b.go:1:package b\n")
	k.want("grep", args{Pattern: "(?i)todo"}, "main.go:2:// TODO: more\nsrc/deep/b.go:2:// todo\n")
	k.want("grep", args{Pattern: "package", Path: "src/a.go"}, "src/a.go:1:package a\n")
	k.want("grep", args{Pattern: "package", Path: ".git"}, ".git/config:1:package git\n")
	k.wantError("grep", args{Pattern: "package", Path: "src/logo.bin"}, "binary")
	k.wantError("grep", args{Pattern: "a(?=b)"}, "RE2")
	kitWith(t, files{"utf16": "\xFF\xFEa\x00"}).wantParts("grep", args{Pattern: "a"}, "utf16:1:a")
}

func TestGrepShowsTheMatchInALongLine(t *testing.T) {
	filler := strings.Repeat("é", 100_000)
	k := kitWith(t, files{"a": "first" + filler + "middle" + filler + "last", "huge": strings.Repeat("x", 17<<20) + "\nnext"})
	k.wantParts("grep", args{Path: "a", Pattern: "first"}, "a:1:firsté", "é…\n[Long lines")
	k.wantParts("grep", args{Path: "a", Pattern: "middle"}, "a:1:…é", "émiddleé", "é…\n")
	k.wantParts("grep", args{Path: "a", Pattern: "last"}, "a:1:…é", "élast\n")
	k.wantParts("grep", args{Path: "huge", Pattern: "next"}, "huge:2:next\n", "first 16 MiB")
}

func TestCutsAreAnnounced(t *testing.T) {
	many := files{}
	for i := range 60 {
		many[fmt.Sprintf("file-number-%02d", i)] = strings.Repeat("x", 400)
	}
	dir := tree(t, many)
	for _, tt := range []struct {
		config toolbox.Config
		want   string
	}{
		{toolbox.Config{Dir: dir, MaxEntries: 59, MaxFinds: 59, MaxMatches: 59}, " 59 "},
		{toolbox.Config{Dir: dir, MaxOutputBytes: 512}, "For the others"},
	} {
		k := newKit(t, tt.config)
		k.wantParts("list_directory", args{}, "file-number-00", "of 60 entries", tt.want)
		k.wantParts("find_files", args{Pattern: "*"}, "file-number-00", "[Showing the first", tt.want)
		k.wantParts("grep", args{Pattern: "x"}, "file-number-00", "[Showing the first", tt.want)
	}

	k := newKit(t, toolbox.Config{Dir: dir, MaxEntries: 60, MaxFinds: 60, MaxMatches: 60})
	for tool, a := range map[string]args{"list_directory": {}, "find_files": {Pattern: "*"}, "grep": {Pattern: "x"}} {
		if strings.Contains(k.text(tool, a), "Showing") {
			t.Errorf("%s announces a cut at exactly its limit", tool)
		}
	}
}
