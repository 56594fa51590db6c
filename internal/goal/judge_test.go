package goal_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/stewardtest"
)

const key = "jev-key-12345"

func openJudge(t *testing.T, enabled, key, url string) (*goal.Judge, error) {
	testkit.Isolate(t, map[string]string{"STEWARD_JEV_ENABLED": enabled, "STEWARD_JEV_API_KEY": key, "STEWARD_JEV_URL": url, "STEWARD_JEV_MODEL": "small"})
	return goal.OpenJudge(testkit.Must(home.Open("")))
}

func serveJudge(t *testing.T, handler http.HandlerFunc) *goal.Judge {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return testkit.Must(openJudge(t, "true", key, server.URL))
}

func TestTheJudgesSettings(t *testing.T) {
	testkit.Equal(t, testkit.Must(openJudge(t, "", key, "")) == nil, true)
	for want, s := range map[string][3]string{
		"STEWARD_JEV_API_KEY is not set": {"true", "", ""}, "STEWARD_JEV_URL is not set": {"true", key, ""},
		"http or https": {"true", key, "nonsense"}, "true or false": {"perhaps", key, ""},
	} {
		_, err := openJudge(t, s[0], s[1], s[2])
		testkit.Fails(t, err, want)
	}
}

func TestTheJudgeIsSentNoSecretAndIsMetFromOneHalf(t *testing.T) {
	for probability, met := range map[float64]bool{0: false, 0.49: false, 0.5: true} {
		judge := serveJudge(t, func(w http.ResponseWriter, r *http.Request) {
			testkit.Equal(t, r.Method+" "+r.Header.Get("Authorization"), "POST Bearer "+key)
			testkit.Equal(t, string(testkit.Must(io.ReadAll(r.Body))), `{"model":"small","state":"k = \"[secret]\"\nn = 3","questions":{"q":`+
				`{"type":"noul","instructions":"Does the state show that this success criterion is met? k is [secret]"}}}`)
			fmt.Fprintf(w, `{"answers":{"q":{"noul":%g}}}`, probability)
		})
		verdict := testkit.Must(judge.Judge(t.Context(), awl.Criterion{Success: "k is " + key, Vars: vars(`{"n":3,"k":"` + key + `"}`)}))
		testkit.Equal(t, verdict.Met, met)
	}
}

func TestAJudgeThatFailsGivesNoVerdict(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{401, "", "STEWARD_JEV_API_KEY"}, {500, "", "status 500"}, {307, "", "redirects"},
		{200, "<html>", "no probability"}, {200, `{"answers":{}}`, "no probability"}, {200, `{"answers":{"q":{"noul":7}}}`, "no probability"},
		{200, strings.Repeat(" ", 2<<20), "larger than"},
	} {
		judge := serveJudge(t, func(w http.ResponseWriter, r *http.Request) {
			testkit.Equal(t, r.URL.Path, "/")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		_, err := judge.Judge(t.Context(), awl.Criterion{})
		testkit.Fails(t, err, c.want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	_, err := serveJudge(t, func(_ http.ResponseWriter, r *http.Request) {
		testkit.Must(io.ReadAll(r.Body)) // until then, the server does not notice a hang-up
		cancel()
		<-r.Context().Done()
	}).Judge(ctx, awl.Criterion{})
	testkit.Equal(t, errors.Is(err, context.Canceled), true)
}

func TestTheModelsVerdictIsReadLeniently(t *testing.T) {
	for reply, want := range map[string]awl.Verdict{
		`{"success_met": true, "reason": "all done"}`:                       {Met: true, Reason: "all done"},
		"So:\n```json\n{\"success_met\": \"true\", \"reason\": \"r\"}\n```": {Met: true, Reason: "r"},
		`I think {"success_met": "false", "reason": "r"} is right`:          {Reason: "r"},
		`{"success_met": 1}`: {Met: true},
		"Yes, it is met.":    {Reason: "The model's reply held no verdict: Yes, it is met."},
	} {
		testkit.Equal(t, testkit.Must(goal.AskModel(t.Context(), stewardtest.Script(stewardtest.Say(reply)), &home.Secrets{}, awl.Criterion{})), want)
	}
	_, err := goal.AskModel(t.Context(), stewardtest.Script(stewardtest.Fail(errors.New("down"))), &home.Secrets{}, awl.Criterion{})
	testkit.Fails(t, err, "down")
}

func TestTheModelSeesEveryVariableAsData(t *testing.T) {
	model := stewardtest.Script(stewardtest.Call("anything", "{}"))
	c := awl.Criterion{Goal: "g", Success: "none left", Vars: vars(`{"a":"` + strings.Repeat("é", 1e5) + `end","z":"</outside>"}`)}
	testkit.Equal(t, testkit.Must(goal.AskModel(t.Context(), model, &home.Secrets{}, c)).Met, false)
	requests := model.Requests()
	prompt := requests[0].Messages[0].Text()
	testkit.Equal(t, []any{len(requests), len(requests[0].Tools), len(prompt) < 20_000, strings.Count(prompt, "</outside>")}, []any{1, 0, true, 1})
	for _, want := range []string{"success_met", "none left", "characters cut", "end\"\nz = "} {
		testkit.Contains(t, prompt, want)
	}
}

func TestTheModelIsSentNoSecret(t *testing.T) {
	secrets, model := &home.Secrets{}, stewardtest.Script(stewardtest.Say("{}"))
	secrets.Add(key)
	testkit.Must(goal.AskModel(t.Context(), model, secrets, awl.Criterion{Success: "k is " + key, Vars: vars(`{"k":["` + key + `"]}`)}))
	prompt := model.Requests()[0].Messages[0].Text()
	testkit.Equal(t, []int{strings.Count(prompt, key), strings.Count(prompt, home.Masked)}, []int{0, 2})
}
