package goal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/home"
)

const (
	judgeTimeout  = 30 * time.Second
	maxJudgeReply = 1 << 20
	metFrom       = 0.5 // the least probability at which a goal is met
)

var (
	judgeEnabled = home.Setting[bool]{Name: "STEWARD_JEV_ENABLED", Default: "false", Kind: home.Switch, Help: "Whether a jev service judges goals, in place of the model"}
	judgeKey     = home.Setting[string]{Name: "STEWARD_JEV_API_KEY", Kind: home.Text, Help: "The key for the jev service"}
	judgeURL     = home.Setting[*url.URL]{Name: "STEWARD_JEV_URL", Kind: home.URL, Help: "The jev service's endpoint"}
	judgeModel   = home.Setting[string]{Name: "STEWARD_JEV_MODEL", Kind: home.Text, Help: "The model to ask the jev service for"}
)

// Settings describes this package's settings.
func Settings() []home.Info {
	return []home.Info{judgeEnabled.Info(), judgeKey.Info(), judgeURL.Info(), judgeModel.Info()}
}

// A Judge is a jev service, which says how likely it is that a goal is met.
type Judge struct {
	url        *url.URL
	key, model string
	secrets    *home.Secrets
}

// OpenJudge returns the judge that the settings name, or nil if it is off. It sends nothing.
func OpenJudge(h *home.Home) (*Judge, error) {
	r := &home.Reader{Home: h}
	if !judgeEnabled.From(r) {
		return nil, r.Err
	}
	j := &Judge{url: judgeURL.From(r), key: judgeKey.From(r), model: judgeModel.From(r), secrets: h.Secrets}
	missing := func(name string) error {
		return fmt.Errorf("%s is on, but %s is not set; set it with steward config set %[2]s, or turn the judge off", judgeEnabled.Name, name)
	}
	switch {
	case r.Err != nil:
		return nil, r.Err
	case j.key == "":
		return nil, missing(judgeKey.Name)
	case j.url == nil:
		return nil, missing(judgeURL.Name)
	}
	return j, nil
}

type question struct {
	Type         string `json:"type"`
	Instructions string `json:"instructions"`
}

type judgeRequest struct {
	Model     string              `json:"model,omitempty"`
	State     string              `json:"state"`
	Questions map[string]question `json:"questions"`
}

// Judge asks the service once. After an error, the caller can turn to [AskModel].
func (j *Judge) Judge(ctx context.Context, c awl.Criterion) (awl.Verdict, error) {
	reply, err := j.post(ctx, judgeRequest{j.model, state(c.Vars, j.secrets.Mask), map[string]question{
		"q": {"noul", j.secrets.Mask("Does the state show that this success criterion is met? " + c.Success)},
	}})
	if err != nil {
		return awl.Verdict{}, fmt.Errorf("asking the goal judge: %w", err)
	}
	var body struct {
		Answers struct {
			Q struct{ Noul *float64 }
		}
	}
	err = json.Unmarshal(reply, &body)
	p := body.Answers.Q.Noul
	if err != nil || p == nil || *p < 0 || *p > 1 {
		return awl.Verdict{}, fmt.Errorf("the goal judge's reply has no probability at answers.q.noul; check %s", judgeURL.Name)
	}
	return awl.Verdict{Met: *p >= metFrom, Reason: fmt.Sprintf("The judge puts the probability that the goal is met at %.3g.", *p)}, nil
}

// post quotes nothing of a failed reply, which a model or a log would take on trust.
func (j *Judge) post(ctx context.Context, request judgeRequest) ([]byte, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, j.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+j.key)
	req.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Timeout:       judgeTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the URL, which may hold a key
	}
	if err != nil {
		return nil, fmt.Errorf("%w; check %s", err, judgeURL.Name)
	}
	defer resp.Body.Close()
	switch code := resp.StatusCode; {
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return nil, fmt.Errorf("it refused the key with status %d; check %s", code, judgeKey.Name)
	case code/100 == 3:
		return nil, fmt.Errorf("it redirects, and the key is sent nowhere else; set %s to the final address", judgeURL.Name)
	case code/100 != 2:
		return nil, fmt.Errorf("it answered with status %d; check %s and %s", code, judgeURL.Name, judgeModel.Name)
	}
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxJudgeReply+1))
	if len(reply) > maxJudgeReply {
		return nil, fmt.Errorf("its reply is larger than %d MB", maxJudgeReply>>20)
	}
	return reply, err
}
