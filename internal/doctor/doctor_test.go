package doctor_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/doctor"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

func TestTheDoctorAsksTheGoalJudge(t *testing.T) {
	judge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"answers":{"q":{"noul":0.9}}}`)
	}))
	defer judge.Close()
	for key, want := range map[string]string{"right": doctor.Healthy, "wrong": doctor.Broken} {
		env := testkit.NewAPI(t).Env()
		env["STEWARD_JEV_ENABLED"], env["STEWARD_JEV_URL"], env["STEWARD_JEV_API_KEY"] = "true", judge.URL, key
		testkit.Isolate(t, env)
		findings := testkit.Must(doctor.Examine(t.Context(), testkit.Must(home.Open("")), slog.New(slog.DiscardHandler)))
		i := slices.IndexFunc(findings, func(f doctor.Finding) bool { return f.Check == "goal judge" })
		testkit.Equal(t, findings[i].Status, want)
	}
}
