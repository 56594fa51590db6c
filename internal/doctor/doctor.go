// Package doctor checks that a bot is set up well, by trying each of its parts:
// it asks every model for a word, and starts every MCP server.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/plural"
	"github.com/steward/steward/internal/embedding"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/persona"
	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/sandbox"
)

// The statuses of a [Finding].
const (
	Healthy = "ok"
	Warning = "warning"
	Broken  = "failed"
)

// A Finding is the result of one check. If it failed, Detail says how to fix it.
type Finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

func finding(check, detail string, err error) Finding {
	if err != nil {
		return Finding{check, Broken, err.Error()}
	}
	return Finding{check, Healthy, detail}
}

// A patient is the assistant that is being examined.
type patient struct{ *assistant.Assistant }

// Examine checks the settings, the database, every model, the goal judge and every MCP server.
func Examine(ctx context.Context, h *home.Home, log *slog.Logger) (findings []Finding, err error) {
	defer func() {
		for i := range findings {
			findings[i].Detail = h.Secrets.Mask(findings[i].Detail)
		}
	}()
	findings = checkSettings(h)
	opened, err := assistant.Open(ctx, h, log)
	if err != nil {
		return append(findings, finding("home", "", err)), nil
	}
	a := patient{opened}
	findings = append(findings, finding("database", a.DB.Name(), a.DB.Check(ctx)))
	findings = append(findings, a.checkSafety(ctx)...)
	findings = append(findings, a.checkMemory(ctx))
	findings = append(findings, a.checkIdentity()...)

	var ofJudge, ofServers []Finding
	var wg sync.WaitGroup
	wg.Go(func() { ofServers = a.checkServers(ctx) })
	wg.Go(func() { ofJudge = a.checkJudge(ctx) })
	ofModels := a.checkEveryModel(ctx)
	wg.Wait()
	return slices.Concat(findings, ofModels, ofJudge, ofServers), errors.Join(context.Cause(ctx), a.Close())
}

func checkSettings(h *home.Home) []Finding {
	var findings []Finding
	known := map[string]bool{}
	for _, setting := range assistant.Settings() {
		known[setting.Name] = true
		if err := setting.Check(h.Getenv(setting.Name)); err != nil {
			findings = append(findings, finding("settings", "", err))
		}
	}
	for _, name := range h.Saved() {
		if strings.HasPrefix(name, "STEWARD_") && !known[name] {
			findings = append(findings, Finding{"settings", Warning, name + " in .env has no effect; see steward config list --all"})
		}
	}
	if findings == nil {
		return []Finding{finding("settings", h.Dir, nil)}
	}
	return findings
}

func (a patient) checkSafety(ctx context.Context) []Finding {
	grants, err := a.Policy.Grants(ctx)
	confined := finding("sandbox", "shell commands are confined by the kernel", nil)
	if err := sandbox.Available(); err != nil {
		confined.Status, confined.Detail = Warning, "every shell command counts as host, and so needs approval: "+err.Error()
	}
	installed := plugin.Installed(a.Home)
	return []Finding{finding("plugins and skills", plural.Of(len(a.Skills().List()), "skill"), errors.Join(installed.Problems...)),
		finding("permissions", plural.Of(len(grants), "grant"), err), confined}
}

func (a patient) checkMemory(ctx context.Context) Finding {
	source, err := embedding.Locate(a.Home)
	switch {
	case err != nil || source.Off():
		return finding("memory", "recall works on words alone, since embeddings are turned off", err)
	case !source.Ready():
		return Finding{"memory", Warning, "recall works on words alone until you download " + source.Name + " with steward memory embed"}
	}
	model, err := source.Open()
	if err != nil {
		return finding("memory", "", err)
	}
	docs, embedded, err := a.Memory.Index.Coverage(ctx)
	return finding("memory", fmt.Sprintf("%d of %d memories have a vector from %s", embedded, docs, source.Name), errors.Join(err, model.Close()))
}

// checkIdentity finds nothing while there is none.
func (a patient) checkIdentity() (findings []Finding) {
	_, problems, err := persona.LoadIdentity(a.Home)
	if err != nil {
		problems = []error{err}
	}
	for _, problem := range problems {
		findings = append(findings, Finding{"identity", Warning, problem.Error()})
	}
	return findings
}

// checkEveryModel asks once for each pair of model and effort, whatever its roles.
func (a patient) checkEveryModel(ctx context.Context) []Finding {
	main, err := a.Models.Main("")
	if err != nil {
		return []Finding{finding("model", "", err)}
	}
	var findings []Finding
	specs, variables := []models.Spec{main}, map[models.Spec][]string{}
	for _, role := range models.Roles {
		if a.Home.Getenv(role.Name) == "" {
			continue
		}
		spec, err := a.Models.For(role, main)
		if err != nil {
			findings = append(findings, finding(role.Name, "", err))
			continue
		}
		if variables[spec] = append(variables[spec], role.Name); !slices.Contains(specs, spec) {
			specs = append(specs, spec)
		}
	}
	for _, spec := range specs {
		f := a.checkModel(ctx, spec)
		if names := variables[spec]; len(names) > 0 {
			f.Detail += " (" + strings.Join(names, ", ") + ")"
		}
		findings = append(findings, f)
	}
	return findings
}

func (a patient) checkModel(ctx context.Context, spec models.Spec) Finding {
	check := "model " + spec.String()
	if err := a.Probe(ctx, spec, nil); err != nil {
		return finding(check, "", err)
	}
	if _, priced := a.Models.Cost(spec.Label(), steward.Usage{}); !priced {
		return Finding{check, Warning, "answers, but its price is not known; add it to " + a.Home.Path("models.yaml")}
	}
	window, err := a.Models.Window(spec)
	if window == 0 {
		return finding(check, "answers", err)
	}
	return finding(check, fmt.Sprintf("answers, and holds %d tokens", window), err)
}

// checkJudge finds nothing while the judge is off.
func (a patient) checkJudge(ctx context.Context) []Finding {
	judge, err := goal.OpenJudge(a.Home)
	if judge != nil {
		_, err = judge.Judge(ctx, awl.Criterion{Goal: "check", Success: "The status is done.", Vars: awl.Vars{"status": awl.TextValue("done")}})
	} else if err == nil {
		return nil
	}
	return []Finding{finding("goal judge", "answers", err)}
}

func (a patient) checkServers(ctx context.Context) []Finding {
	pool, err := a.Servers()
	if err != nil {
		return []Finding{finding("MCP servers", "", err)}
	}
	var findings []Finding
	for _, server := range pool.Start(ctx) {
		reading := 0
		for _, tool := range server.Tools {
			if tool.Effect == steward.EffectRead {
				reading++
			}
			if warning := policy.HiddenOrder(tool.Tool); warning != "" {
				findings = append(findings, Finding{"MCP server " + server.Name, Warning, warning})
			}
		}
		findings = append(findings, finding("MCP server "+server.Name, fmt.Sprintf("%s, %d read-only", plural.Of(len(server.Tools), "tool"), reading), server.Err))
	}
	return findings
}
