package persona_test

import (
	"errors"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/persona"
)

// Properties get the same cases on every run, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

func newHome(t *testing.T) *home.Home {
	testkit.Isolate(t, nil)
	return testkit.Must(home.Open(""))
}

func TestIdentity(t *testing.T) {
	const usual = "You are Steward, a personal assistant. Sound professional. Be brief and direct. Use an emoji where it helps. Write Markdown."
	for name, c := range map[string]struct{ file, introduction, user, warning, fault string }{
		"no file":       {},
		"only comments": {file: "# user:\n#   name: Imke\n"},
		"defaults":      {file: "user:\nassistant:\n", introduction: usual},
		"ai-assist's":   {file: "user:\nversion: 1.0\n", introduction: strings.Replace(usual, "Steward", "Nexus", 1), user: "The user: role: Manager"},
		"everything": {
			file: "user: {name: Imke, role: pilot, organization: 007, timezone: Asia/Tokyo, context: Flies at night.}\n" +
				"assistant: {nickname: Wing}\npreferences: {formality: Casual, verbosity: detailed, emoji_usage: none}",
			introduction: "You are Wing, a personal assistant. Sound casual. Give details and reasons. Use no emoji. Write Markdown.",
			user:         "The user: name: Imke; role: pilot; organization: 007; time zone: Asia/Tokyo\nFlies at night.",
		},
		"a personality, and unknown words": {
			file:         "user: {role: ''}\nassistant:\n  personality: |\n    You are a butler.\npreferences: {verbosity: chatty, emoji_usage: no}",
			introduction: "You are a butler. Write Markdown.",
		},
		"from Notepad":       {file: "\ufeffuser:\r\n  name: Zoë\r\n", introduction: usual, user: "The user: name: Zoë"},
		"a misspelt key":     {file: "user:\n  name: Imke\n  rolle: x\n", introduction: usual, user: "The user: name: Imke", warning: "identity.yaml:3"},
		"a misspelt section": {file: "\nusr: {name: Imke}", introduction: usual, warning: "identity.yaml:2"},
		"an unknown zone": {
			file: "user:\n  name: Imke\n  timezone: Paris\n", introduction: usual, user: "The user: name: Imke",
			warning: `identity.yaml:3: the time zone "Paris" is ignored`,
		},
		"not YAML":       {file: "user:\n  name: [Imke\n", fault: "identity.yaml:2"},
		"the wrong form": {file: "user:\n  role: x\n  name: {first: Imke}\n", fault: "identity.yaml:3"},
		"a list":         {file: "- Imke", fault: "identity.yaml:1"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t)
			if c.file != "" {
				testkit.WriteFile(t, h.Path(persona.IdentityFile), c.file)
			}
			id, warnings, err := persona.LoadIdentity(h)
			if c.fault != "" {
				testkit.Fails(t, err, c.fault)
				return
			}
			testkit.Check(t, err)
			if warning := errors.Join(warnings...); c.warning != "" {
				testkit.Fails(t, warning, c.warning)
			} else {
				testkit.Check(t, warning)
			}
			testkit.Equal(t, id.Introduction(), c.introduction)
			testkit.Equal(t, id.User.Prompt(), c.user)
		})
	}
}

func TestWhatIsSavedIsLoaded(t *testing.T) {
	h := newHome(t)
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("\"'\\#: \n\t%{[&*!|>-é"))))
		id := persona.Plain()
		id.User.Name, id.Assistant.Personality = home.Scalar(text.Draw(r, "name")), home.Scalar(text.Draw(r, "personality"))
		if err := id.Save(t.Context(), h, true); err != nil {
			r.Fatal(err)
		}
		if got, warnings, err := persona.LoadIdentity(h); got != id || len(warnings) > 0 || err != nil {
			r.Fatalf("saved %q, and loaded %q with %v, %v", id, got, warnings, err)
		}
	})
}

func TestSaveKeepsAFile(t *testing.T) {
	h := newHome(t)
	path := testkit.WriteFile(t, h.Path(persona.IdentityFile), "user: [broken")
	if err := persona.Plain().Save(t.Context(), h, false); !errors.Is(err, persona.ErrExists) || !strings.Contains(testkit.ReadFile(t, path), "broken") {
		t.Errorf("got %v, and the file holds %q", err, testkit.ReadFile(t, path))
	}
}
