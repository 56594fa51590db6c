package tracing

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/steward/steward/internal/home"
)

const experimentHeader = "X-Mlflow-Experiment-Id"

var (
	enableMLflow   = home.Setting[bool]{Name: "STEWARD_ENABLE_MLFLOW", Default: "false", Kind: home.Switch, Help: "Send traces to MLflow"}
	trackingURI    = home.Setting[string]{Name: "MLFLOW_TRACKING_URI", Kind: home.Text, Help: "The URL of the MLflow server"}
	ownExperiment  = home.Setting[string]{Name: "STEWARD_MLFLOW_EXPERIMENT", Kind: home.Text, Help: "The experiment's name, instead of MLflow's variables or steward"}
	experimentID   = home.Setting[string]{Name: "MLFLOW_EXPERIMENT_ID", Kind: home.Text, Help: "The experiment for traces"}
	experimentName = home.Setting[string]{Name: "MLFLOW_EXPERIMENT_NAME", Kind: home.Text, Help: "The experiment for traces, which is created if it is missing"}
	mlflowToken    = home.Setting[string]{Name: "MLFLOW_TRACKING_TOKEN", Kind: home.Text, Help: "A bearer token for the MLflow server"}
	mlflowUser     = home.Setting[string]{Name: "MLFLOW_TRACKING_USERNAME", Kind: home.Text, Help: "A user of the MLflow server"}
	mlflowPassword = home.Setting[string]{Name: "MLFLOW_TRACKING_PASSWORD", Kind: home.Text, Help: "That user's password"}
)

func mlflowSettings() []home.Info {
	return []home.Info{
		enableMLflow.Info(), trackingURI.Info(), ownExperiment.Info(), experimentID.Info(), experimentName.Info(),
		mlflowToken.Info(), mlflowUser.Info(), mlflowPassword.Info(),
	}
}

// mlflowReceiver returns an OTLP receiver like any other, but for a header that names the experiment.
func mlflowReceiver(h *home.Home) (*receiver, error) {
	r := &home.Reader{Home: h}
	if !enableMLflow.From(r) {
		return nil, r.Err
	}
	server, ok := home.URL.Parse(trackingURI.From(r))
	if !ok {
		return nil, &home.SettingError{Name: trackingURI.Name, Value: trackingURI.From(r), Want: "the http or https URL of a running mlflow server"}
	}
	to := &receiver{url: server.JoinPath("v1/traces"), header: http.Header{}}
	if user := mlflowUser.From(r); user != "" {
		to.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+mlflowPassword.From(r))))
	} else if token := mlflowToken.From(r); token != "" {
		to.header.Set("Authorization", "Bearer "+token)
	}
	if id := experimentID.From(r); id != "" && ownExperiment.From(r) == "" {
		to.header.Set(experimentHeader, id)
	} else {
		to.experiment = &experiment{server, cmp.Or(ownExperiment.From(r), experimentName.From(r), "steward")}
	}
	return to, nil
}

// An experiment is one that is known only by its name.
type experiment struct {
	server *url.URL
	name   string
}

// id creates the experiment if it is missing.
func (x *experiment) id(ctx context.Context, e *exporter) (string, error) {
	id, err := x.find(ctx, e)
	if refusal, ok := errors.AsType[*refusedError](err); !ok || refusal.status != http.StatusNotFound {
		return id, err
	}
	body, _ := json.Marshal(map[string]string{"name": x.name}) // texts always encode
	_, failed := e.request(ctx, http.MethodPost, x.server.JoinPath("api/2.0/mlflow/experiments/create"), "application/json", body)
	if id, err = x.find(ctx, e); err != nil { // another process may have been first
		return "", cmp.Or(failed, err)
	}
	return id, nil
}

func (x *experiment) find(ctx context.Context, e *exporter) (string, error) {
	target := x.server.JoinPath("api/2.0/mlflow/experiments/get-by-name")
	target.RawQuery = url.Values{"experiment_name": {x.name}}.Encode()
	body, err := e.request(ctx, http.MethodGet, target, "application/json", nil)
	if err != nil {
		return "", err
	}
	var found struct {
		Experiment struct {
			ID string `json:"experiment_id"`
		} `json:"experiment"`
	}
	if json.Unmarshal(body, &found) != nil || found.Experiment.ID == "" {
		return "", fmt.Errorf("its answer is not MLflow's; check %s", trackingURI.Name)
	}
	return found.Experiment.ID, nil
}
