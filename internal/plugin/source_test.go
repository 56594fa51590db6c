package plugin

import (
	"os"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestRemoteSources(t *testing.T) {
	for text, want := range map[string]source{
		"ada/kit":                                       {Git, github + "ada/kit", "", ""},
		"ada/kit.js/skills/x@feature/y":                 {Git, github + "ada/kit.js", "skills/x", "feature/y"},
		"https://github.com/ada/kit.git":                {Git, github + "ada/kit", "", ""},
		"https://github.com/ada/kit/tree/v2/a/b":        {Git, github + "ada/kit", "a/b", "v2"},
		"https://github.com/ada/kit/blob/v2/a/SKILL.md": {Git, github + "ada/kit", "a", "v2"},
		"https://ada@example.com/g/kit.git//a@v1":       {Git, "https://ada@example.com/g/kit.git", "a", "v1"},
		"git@example.com:ada/kit.git@v1":                {Git, "git@example.com:ada/kit.git", "", "v1"},
		"file:///my repos/kit//a":                       {Git, "file:///my repos/kit", "a", ""},
		"clawhub:notes@1.2.3":                           {ClawHub, "notes", "", "1.2.3"},
	} {
		got, err := parseRemote(text)
		if err != nil || got != want {
			t.Errorf("%s: got %#v, %v; want %#v", text, got, err, want)
		}
		want.ref = ""
		if again, err := parseRemote(got.String()); err != nil || again != want {
			t.Errorf("%s is saved as %s, which reads as %#v, %v", text, got, again, err)
		}
	}
}

func TestBadSources(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "is not a folder",
		"./absent":                            "there is no folder",
		"--upload-pack=x":                     "is not a folder",
		"ext::sh -c x":                        "is not a folder",
		"ssh://-oProxyCommand=x/repo":         "is not a folder",
		"ada/kit@--upload-pack=x":             "is not a branch",
		"ada/kit@main:refs/heads/x":           "is not a branch",
		"ada/kit/../../x":                     "is outside",
		"file:///kit///etc":                   "is outside",
		"clawhub:../x":                        "is not a ClawHub slug",
		"https://ada:hunter2@example.com/kit": "ada:xxxxx@example.com/kit holds a password",
	} {
		_, err := parseSource(text)
		testkit.Fails(t, err, want)
	}
}

func TestFoldersAsPeopleTypeThem(t *testing.T) {
	b := newBench(t)
	dir := b.write("ada/kit@2", files{"x": ""})
	t.Chdir(b.dir)
	t.Setenv("HOME", b.dir)
	for _, text := range []string{dir, "ada/kit@2", "./ada/kit@2" + string(os.PathSeparator), "~/ada/kit@2"} {
		if got, err := parseSource(text); err != nil || got != (source{kind: Local, location: dir}) {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
}
