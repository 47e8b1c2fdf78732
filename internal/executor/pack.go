package executor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/pack/install"
	"lemnos.dev/lemnos/internal/signing"
)

// The actions of a pack's run, beside the stages of its installation.
const (
	VerifyPack = "verify-pack"
	RemovePack = "remove-pack"
)

// PackWork is what it takes to install or remove a pack.
type PackWork struct {
	v1alpha1.PackRun

	Version    string            `json:"version,omitempty"`
	Repository string            `json:"repository,omitempty"`
	Signature  signing.Signature `json:"signature,omitzero"`
	Trusted    signing.Trusted   `json:"trusted,omitempty"`
	// Snapshot, if set, must cover the RBAC that the pack ships.
	Snapshot *access.Snapshot `json:"snapshot,omitempty"`
	// DockerConfig, if set, has the login to the registry.
	DockerConfig []byte `json:"dockerConfig,omitempty"`
}

// PackSteps lists those of a pack's run.
func PackSteps(operation v1alpha1.Operation) []v1alpha1.RunStep {
	step := func(action string) v1alpha1.RunStep {
		return v1alpha1.RunStep{ID: action, Action: action, Cost: string(plan.CostNone)}
	}
	if operation == v1alpha1.OperationRemovePack {
		return []v1alpha1.RunStep{step(RemovePack)}
	}
	steps := []v1alpha1.RunStep{step(VerifyPack)}
	for _, stage := range install.Stages() {
		steps = append(steps, step(stage.String()))
	}
	return steps
}

// delivery is one executor's part in the run of a pack.
type delivery struct {
	*PackWork

	cluster  install.Cluster
	rbac     engine.RBAC
	reporter *reporter
}

// deliver returns an error only if the run has not ended.
func (x *Executor) deliver(ctx context.Context, w *Work, r *reporter) (Outcome, error) {
	// A queue may have held it until after its window.
	if !(&window{configMaps: x.ConfigMaps, name: x.Run}).isOpen(ctx) {
		return judgeError(run.ErrPaused), context.Cause(ctx)
	}
	// No client here falls back on the cluster that it runs in.
	if w.Kubernetes == nil || w.Kubernetes.Server == "" {
		return failed(v1alpha1.ReasonCredentialsRefused, "Its executor was given no way into the cluster."), nil
	}
	inside, err := engine.EnterProvided(w.Kubernetes, &Journal{ConfigMaps: x.ConfigMaps, ReadOnly: true})
	if err != nil {
		return failed(v1alpha1.ReasonCredentialsRefused, fmt.Sprintf("The cluster's kubeconfig cannot be used: %v.", err)), nil
	}
	defer inside.Close()

	// Each executor goes through all the steps, which are safe to repeat.
	r.restart()
	d := &delivery{PackWork: w.Pack, cluster: inside.Packs(), rbac: inside.RBAC(), reporter: r}
	carry := d.install
	if w.Operation == v1alpha1.OperationRemovePack {
		carry = d.remove
	}
	return carry(ctx), context.Cause(ctx)
}

func (d *delivery) note(action string, state run.State, text string) {
	d.reporter.note(run.Event{Step: plan.Step{ID: action, Action: plan.Action(action)}, State: state, Text: text})
}

func (d *delivery) install(ctx context.Context) Outcome {
	content, refusal := d.fetch(ctx)
	if refusal == nil {
		refusal = d.checkAccess(ctx, content)
	}
	if refusal != nil {
		d.note(VerifyPack, run.Failed, refusal.Message)
		return *refusal
	}
	d.note(VerifyPack, run.Done, fmt.Sprintf("%d objects, signed by the key %s", len(content.Objects), d.Signature.KeyID))

	in, reported := &install.Installation{Cluster: d.cluster, Pack: content, Digest: d.Digest, ClusterPack: d.ClusterPack, Now: time.Now}, install.Foundations
	err := d.pursue(ctx, func() (string, error) {
		err := in.Advance(ctx)
		for ; reported < in.Stage || reported == in.Stage && err == nil; reported++ {
			d.note(reported.String(), run.Done, "")
		}
		return in.Stage.String(), err
	})
	return conclude(err, fmt.Sprintf("%s %s is installed, and healthy", d.Name, d.Version), in.Kept)
}

// fetch checks the signature again, since the manager's mistake would cost a cluster.
func (d *delivery) fetch(ctx context.Context) (content artifact.Pack, refusal *Outcome) {
	if err := d.Trusted.Verify(pack.Statement(d.Name, d.Version, d.Digest), d.Signature); err != nil {
		return content, new(failed(packsv1.ReasonUntrusted, fmt.Sprintf("The pack is %v.", err)))
	}
	var (
		auth artifact.Auth
		err  error
	)
	if len(d.DockerConfig) > 0 {
		auth, err = artifact.AuthFromDockerConfig(d.DockerConfig)
	}
	if err == nil {
		content, err = artifact.Pull(ctx, d.Repository, d.Digest, auth)
	}
	switch {
	case errors.Is(err, artifact.ErrRefused):
		return content, new(failed(packsv1.ReasonArtifactRefused, fmt.Sprintf("Nothing is applied: %v.", err)))
	case err != nil:
		return content, new(failed(v1alpha1.ReasonRunFailed, fmt.Sprintf("Nothing is applied: %v.", err)))
	case content.Name != d.Name || content.Version != d.Version:
		return content, new(failed(packsv1.ReasonArtifactRefused, fmt.Sprintf("Nothing is applied: the artifact is %s %s, and not %s %s.", content.Name, content.Version, d.Name, d.Version)))
	}
	return content, nil
}

func (d *delivery) remove(ctx context.Context) Outcome {
	var kept []string
	err := d.pursue(ctx, func() (string, error) {
		more, err := install.Remove(ctx, d.cluster, d.Name, d.Delete)
		kept = append(kept, more...)
		return RemovePack, err
	})
	if err == nil {
		d.note(RemovePack, run.Done, "")
	}
	if d.Delete {
		return conclude(err, fmt.Sprintf("The objects of %s are deleted", d.Name), kept)
	}
	return conclude(err, fmt.Sprintf("The objects of %s stay, and are no longer looked after", d.Name), nil)
}

// pursue repeats a try, which names its step, until it succeeds, fails for good or runs out of time.
func (d *delivery) pursue(ctx context.Context, try func() (action string, err error)) error {
	for began := time.Now(); ; {
		action, err := try()
		switch {
		case err == nil || ctx.Err() != nil:
			return err
		case errors.Is(err, install.ErrFailed):
			d.note(action, run.Failed, err.Error())
			return fmt.Errorf("%s %w", d.Name, err)
		case time.Since(began) > d.Timeout.Duration:
			d.note(action, run.Failed, err.Error())
			return fmt.Errorf("after %s, %w", d.Timeout.Duration, err)
		}
		d.note(action, run.Running, err.Error())
		select {
		case <-ctx.Done():
		case <-time.After(min(max(time.Since(began)/10, 500*time.Millisecond), 5*time.Second)):
		}
	}
}

func conclude(err error, done string, kept []string) Outcome {
	if err != nil {
		return failed(v1alpha1.ReasonRunFailed, "It has stopped: "+err.Error())
	}
	return Outcome{Phase: v1alpha1.RunSucceeded, Reason: v1alpha1.ReasonSucceeded, Message: Clip(strings.Join(append([]string{done}, kept...), "; ") + ".")}
}
