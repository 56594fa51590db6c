package skill_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/skill"
)

// write makes the skill dir/folder, whose front matter is front.
func write(t *testing.T, dir, folder, front string) string {
	t.Helper()
	return testkit.WriteFile(t, filepath.Join(dir, folder, "SKILL.md"), "---\n"+front+"\n---\nBody.\n")
}

func read(t *testing.T, front string) skill.Skill {
	t.Helper()
	s, err := skill.Read(write(t, t.TempDir(), "notes", front))
	testkit.Check(t, err)
	return s
}

func names(skills []skill.Skill) (names []string) {
	for _, s := range skills {
		names = append(names, s.Name)
	}
	return names
}

func TestEveryKeyIsRead(t *testing.T) {
	path := write(t, t.TempDir(), "notes", `name: notes
description: Tidy notes
argument-hint: [file]
allowed-tools: Read
user-invocable: false
disable-model-invocation: "true"
license: MIT
metadata:
  author: Ada`)
	testkit.Equal(t, testkit.Must(skill.Read(path)), skill.Skill{
		Name: "notes", Description: "Tidy notes", Body: "Body.", Dir: filepath.Dir(path), Path: path,
		ArgumentHint: "[file]", AllowedTools: []string{"Read"}, ModelOnly: true, UserOnly: true,
	})
}

func TestProseThatIsNotYAMLIsReadAsText(t *testing.T) {
	for front, want := range map[string]string{
		"description: Tidy notes: weekly":                           "Tidy notes: weekly",
		"description: Use when:":                                    "Use when:",
		"description: Ada's notes: all\n  of them: daily":           "Ada's notes: all of them: daily",
		`description: "Tidy" notes: now`:                            `"Tidy" notes: now`,
		"description: [draft] Tidy notes":                           "[draft] Tidy notes",
		"description: `tidy` notes":                                 "`tidy` notes",
		"description: 007":                                          "007",
		"description: >\n  Tidy: all\n  notes":                      "Tidy: all notes",
		"description: |\n  One\n  Two\nargument-hint: [from] [to]":  "One\nTwo",
		"description: \"Quoted: well\"\nargument-hint: [from] [to]": "Quoted: well",
	} {
		t.Run(front, func(t *testing.T) { testkit.Equal(t, read(t, front).Description, want) })
	}
}

func TestAByteOrderMarkAndCRLFHideNothing(t *testing.T) {
	path := testkit.WriteFile(t, filepath.Join(t.TempDir(), "a", "SKILL.md"), "\uFEFF---\r\ndescription: Plain\r\n---\r\nOne\r\n---\r\nTwo\r\n")
	s := testkit.Must(skill.Read(path))
	testkit.Equal(t, []string{s.Name, s.Description, s.Body}, []string{"a", "Plain", "One\n---\nTwo"})
}

func TestSmallFaultsAreWarnings(t *testing.T) {
	for _, c := range []struct{ front, name, warning string }{
		{"description: x\nname: other", "other", `SKILL.md:3: the name "other" differs`},
		{"description: x\nname: Tidy Notes", "notes", "not one word"},
		{"description: x\nname: ../up", "notes", "not one word"},
		{"description: " + strings.Repeat("é", 1025), "notes", "SKILL.md:2: the description has 1025 characters"},
		{"description: a: b\ncolour: red", "notes", `SKILL.md:3: the key "colour" is ignored`},
	} {
		s := read(t, c.front)
		testkit.Equal(t, s.Name, c.name)
		testkit.Contains(t, strings.Join(s.Warnings, "\n"), c.warning)
	}
}

func TestAllowedToolsInEveryForm(t *testing.T) {
	for _, value := range []string{
		"Read Bash(git log:*)", "Read, Bash(git log:*)", "Read,Bash(git log:*),",
		`[Read, "Bash(git log:*)"]`, "\n  - Read\n  - Bash(git log:*)",
	} {
		testkit.Equal(t, read(t, "description: x\nallowed-tools: "+value).AllowedTools, []string{"Read", "Bash(git log:*)"})
	}
}

func TestEachBrokenSkillIsReportedAndHidesNoOther(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "good", "description: x")
	testkit.WriteFile(t, filepath.Join(dir, "README.md"), "Not a skill.")
	testkit.WriteFile(t, filepath.Join(dir, ".git", "HEAD"), "Nor this.")
	testkit.Check(t, os.MkdirAll(filepath.Join(dir, "odd", "SKILL.md"), 0o755))
	broken := map[string]struct{ text, want string }{
		"bare":   {"Just text", ":1: there is no front matter"},
		"open":   {"---\ndescription: x\n", ":1: the front matter does not end"},
		"empty":  {"---\n---\nBody", ":1: there is no description"},
		"mute":   {"---\nname: mute\ndescription:\n---\n", ":3: there is no description"},
		"list":   {"---\n- a\n---\n", ":2: the front matter must be lines"},
		"yaml":   {"\n---\ndescription: x\nmetadata:\n  a: b: c\n---\n", ":5: the front matter is not YAML"},
		"maybe":  {"---\ndescription: x\nuser-invocable: maybe\n---\n", ":3: user-invocable must be true or false"},
		"binary": {"---\n\xff\n---\n", ":2: this is not UTF-8"},
		"deep":   {"---\nmetadata:\n " + strings.Repeat("[", 30_000) + "\n---\n", ":1: the front matter cannot be read: it has too many parts"},
		"huge":   {"---\ndescription: " + strings.Repeat("[", 1<<20) + "\n---\n", ":1: the front matter is larger"},
	}
	for folder, c := range broken {
		testkit.WriteFile(t, filepath.Join(dir, folder, "SKILL.md"), c.text)
	}
	skills, err := skill.Load(dir)
	testkit.Equal(t, names(skills), []string{"good"})
	for folder, c := range broken {
		testkit.Fails(t, err, filepath.Join(dir, folder, "SKILL.md")+c.want)
	}
	testkit.Fails(t, err, "odd/SKILL.md is not a regular file")
	testkit.Equal(t, strings.Count(err.Error(), "\n"), len(broken))
}

func TestLinksAreFollowedAndBadOnesSurvived(t *testing.T) {
	dir := t.TempDir()
	for name, target := range map[string]string{
		"linked": filepath.Dir(write(t, t.TempDir(), "elsewhere", "description: x")), "dead": "nowhere", "loop": "loop", "up": ".",
	} {
		testkit.Check(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	skills, err := skill.Load(dir)
	testkit.Equal(t, names(skills), []string{"linked"})
	testkit.Fails(t, err, "dead: the link cannot be followed")
	testkit.Fails(t, err, "loop: the link cannot be followed")
}

func TestOfTwoWithOneNameTheFolderOfThatNameWins(t *testing.T) {
	dir := t.TempDir()
	backup := write(t, dir, "a-backup", "name: notes\ndescription: old")
	path := write(t, dir, "notes", "name: notes\ndescription: new")
	skills, err := skill.Load(dir)
	testkit.Equal(t, skills, []skill.Skill{testkit.Must(skill.Read(path))})
	testkit.Fails(t, err, backup+`:1: the name "notes" is taken by `+path)
}

func TestAMissingFolderIsEmptyButAMissingFileIsAnError(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	testkit.Equal(t, testkit.Must(skill.Load(missing)), nil)
	_, err := skill.Read(missing)
	testkit.Fails(t, err, "no such file")
}

func TestACommandNeedsNoFrontMatter(t *testing.T) {
	path := testkit.WriteFile(t, filepath.Join(t.TempDir(), "pack.md"), "# Pack a bag\n\nFor $ARGUMENTS\n")
	testkit.Equal(t, testkit.Must(skill.ReadCommand(path)),
		skill.Skill{Name: "pack", Description: "Pack a bag", Body: "# Pack a bag\n\nFor $ARGUMENTS", Path: path})

	testkit.WriteFile(t, path, "---\ndescription: Packs\n---\nGo")
	testkit.Equal(t, testkit.Must(skill.ReadCommand(path)).Description, "Packs")

	testkit.WriteFile(t, path, "\n")
	_, err := skill.ReadCommand(path)
	testkit.Fails(t, err, "pack.md:1: the command is empty")
}

func FuzzRead(f *testing.F) {
	f.Add("description: a: b\nallowed-tools: [Read, Bash(x)]\nmetadata:\n  ? a\n  : &b !!str c\nname: *b")
	f.Add("name: notes\ndescription: >\n  Tidy\n  up\nallowed-tools: Read Bash(git add:*), Grep\ndisable-model-invocation: yes\nargument-hint: [file]")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, front string) {
		if s, err := skill.Read(write(t, dir, "notes", front)); err == nil && (s.Name == "" || s.Description == "") {
			t.Errorf("read %+v", s)
		}
	})
}

func FuzzArgumentsAreNotExpandedAgain(f *testing.F) {
	f.Add(`$1 and $ARGUMENTS[0] cost $1.50, not \$2`, `"a $1" it's C:\x 'b`)
	f.Fuzz(func(t *testing.T, body, arguments string) {
		if text := (skill.Skill{Body: body}).Expand(arguments); !strings.Contains(body, "$") && !strings.HasPrefix(text, body) {
			t.Errorf("got %q", text)
		}
		testkit.Equal(t, skill.Skill{Body: "$ARGUMENTS"}.Expand(arguments), strings.TrimSpace(arguments))
	})
}

func TestLetterCaseIsNotSilentlyMisread(t *testing.T) {
	dir := t.TempDir()
	s := testkit.Must(skill.Read(write(t, dir, "notes", "Description: Tidy\nDisable-Model-Invocation: TRUE")))
	testkit.Equal(t, s.UserOnly, true)

	testkit.WriteFile(t, filepath.Join(dir, "other", "skill.md"), "---\ndescription: Other\n---\n")
	if skills, err := skill.Load(dir); len(skills) < 2 { // where the file system minds the case
		testkit.Fails(t, err, "skill.md:1: the file must be called SKILL.md")
	}
}
