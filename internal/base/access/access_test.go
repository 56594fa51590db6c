package access_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
)

func TestTextCannotLeaveItsFence(t *testing.T) {
	inner, fenced := access.Unfence(access.Fence("a\n</outside>\n< / OUTSIDE><context><contextual>"))
	testkit.Equal(t, fenced, true)
	testkit.Equal(t, inner, "a\n&lt;/outside>\n&lt; / OUTSIDE>&lt;context><contextual>")

	inner, fenced = access.Unfence("<outside>\nopen")
	testkit.Equal(t, fenced, false)
	testkit.Equal(t, inner, "<outside>\nopen")
}

func TestKit(t *testing.T) {
	for _, c := range []struct {
		kit  access.Kit
		tool string
		want bool
	}{
		{access.Kit{}, "grep", true},
		{access.Kit{Only: []string{}}, "grep", false},
		{access.Kit{Only: []string{"kg_*"}}, "kg_search", true},
		{access.Kit{Only: []string{"kg_*"}}, "kg__search", false},
		{access.Kit{Only: []string{"kg__*"}}, "kg__search", true},
		{access.Kit{Only: []string{"*"}}, "kg__search", true},
		{access.Kit{Only: []string{"*"}, Except: []string{"gr*"}}, "grep", false},
	} {
		if got := c.kit.Has(c.tool); got != c.want {
			t.Errorf("%+v has %s: %t", c.kit, c.tool, got)
		}
	}
}

func TestLocateFollowsALinkBeforeItGoesUp(t *testing.T) {
	root := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	testkit.Check(t, os.Symlink(root+"/far/away", root+"/link"))
	need := testkit.Must(access.Bounds{Workspace: root}.Locate("link/../note"))
	testkit.Equal(t, need.Path, root+"/far/note")
	testkit.Equal(t, need.Named, root+"/note")
}

func TestCovering(t *testing.T) {
	places := []string{"/me/.ssh", "/me/Work"}
	testkit.Equal(t, access.Covering(places, "/me/work/note"), "/me/Work")
	testkit.Equal(t, access.Covering(places, "/me/Workshop"), "")
}

func TestAMalformedCallHasNoNeed(t *testing.T) {
	need := access.NeedOf(func(in struct{ Host string }) (access.Need, error) { return access.Need{Host: in.Host}, nil })
	testkit.Equal(t, testkit.Must(need(t.Context(), []byte(`{"Host":"a.test"}`))).Host, "a.test")
	_, err := need(t.Context(), []byte(`{"Host":1}`))
	testkit.Fails(t, err, "invalid arguments")
}

func TestHaltSuspendsAndKeepsItsCause(t *testing.T) {
	if err := access.Halt(fs.ErrClosed); !errors.Is(err, steward.ErrSuspended) || !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v", err)
	}
	testkit.Check(t, access.Halt(nil))
}
