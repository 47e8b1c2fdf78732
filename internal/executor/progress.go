package executor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/gzipped"
)

const (
	progressKey = "progress.json.gz"
	// heartbeat is how often an executor reports although nothing has changed.
	heartbeat = time.Minute
)

// Progress is what executors tell the manager, in a ConfigMap named after their run.
type Progress struct {
	Format int `json:"format"`
	// Executor is nil until one has started.
	Executor *v1alpha1.ExecutorStatus `json:"executor,omitempty"`
	Steps    []v1alpha1.StepResult    `json:"steps,omitempty"`
	Done     int32                    `json:"done,omitempty"`
	// Alive counts the heartbeats.
	Alive int64 `json:"alive,omitempty"`
	// Outcome is nil until the run has ended.
	Outcome *Outcome `json:"outcome,omitempty"`
}

// ReadProgress decodes a run's ConfigMap, within limits that hold for any executor.
func ReadProgress(stored *corev1.ConfigMap) (p Progress, err error) {
	if len(stored.BinaryData[progressKey]) == 0 {
		return p, nil
	}
	text, err := gzipped.Unpack(stored.BinaryData[progressKey], maxProgress)
	if err == nil {
		err = json.Unmarshal(text, &p)
	}
	// It goes into a status, where it may take more room than it did here.
	if err == nil {
		_, err = p.encode()
	}
	if err != nil {
		return Progress{}, fmt.Errorf("read the executor's progress: %w", err)
	}
	return p, nil
}

// Store puts the progress into a run's ConfigMap.
func (p *Progress) Store(into *corev1.ConfigMap) error {
	text, err := p.encode()
	into.BinaryData = map[string][]byte{progressKey: gzipped.Pack(text)}
	return err
}

// encode forgets the oldest steps until the rest fits, those that are done first.
func (p *Progress) encode() ([]byte, error) {
	for {
		text, err := json.Marshal(p)
		switch {
		case err != nil || len(text) <= maxProgress:
			return text, err
		case len(p.Steps) == 0:
			return nil, errors.New("it is too large")
		}
		excess, count := len(p.Steps)/4+1, len(p.Steps)
		p.Steps = slices.DeleteFunc(p.Steps, func(s v1alpha1.StepResult) bool {
			drop := excess > 0 && s.State == string(run.Done)
			if drop {
				excess--
			}
			return drop
		})
		if len(p.Steps) == count {
			p.Steps = p.Steps[excess:]
		}
	}
}

// reporter keeps a run's ConfigMap current, without ever holding up a step.
type reporter struct {
	configMaps corev1client.ConfigMapInterface
	name       string

	mu       sync.Mutex
	progress Progress
	dirty    bool
}

// load takes over what earlier executors of the run have reported.
func (r *reporter) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	stored, err := r.configMaps.Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("read the run's progress in %w: %w", errManagementAPI, err)
	}
	// What cannot be read is only a record, and is written anew.
	r.progress, _ = ReadProgress(stored)
	r.progress.Format, r.progress.Executor, r.dirty = Format, new(Declare()), true
	return nil
}

func (r *reporter) note(e run.Event) {
	if e.State == run.Queued || e.Step.ID == "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p := &r.progress
	result := v1alpha1.StepResult{ID: e.Step.ID, Action: string(e.Step.Action), Node: e.Step.Node, State: string(e.State), Message: Clip(e.Text)}
	if i := slices.IndexFunc(p.Steps, func(s v1alpha1.StepResult) bool { return s.ID == result.ID }); i >= 0 {
		p.Steps[i] = result
	} else {
		p.Steps = append(p.Steps, result)
	}
	if r.dirty = true; e.State == run.Done {
		p.Done++
	}
}

func (r *reporter) restart() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress.Steps, r.progress.Done, r.dirty = nil, 0, true
}

func (r *reporter) end(o Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress.Outcome, r.dirty = &o, true
	// These were only waiting to begin.
	if o.Reason == v1alpha1.ReasonOutsideWindow {
		r.progress.Steps = slices.DeleteFunc(r.progress.Steps, func(s v1alpha1.StepResult) bool { return s.State == string(run.Running) })
	}
	for i, s := range r.progress.Steps {
		// A later plan has not held this step, so it was done in the meantime.
		if s.State != string(run.Done) && o.Reason == v1alpha1.ReasonSucceeded {
			r.progress.Steps[i].State, r.progress.Steps[i].Message = string(run.Done), "was seen done after an interruption"
		}
	}
}

// keepCurrent writes at most once a second, until ctx ends.
func (r *reporter) keepCurrent(ctx context.Context) {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for {
		// What fails stays dirty.
		_ = r.flush(ctx)
		select {
		case <-ctx.Done():
			return
		case <-beat.C:
			r.mu.Lock()
			r.progress.Alive, r.dirty = r.progress.Alive+1, true
			r.mu.Unlock()
		case <-time.After(time.Second):
		}
	}
}

func (r *reporter) flush(ctx context.Context) error {
	r.mu.Lock()
	if !r.dirty {
		r.mu.Unlock()
		return nil
	}
	var latest corev1.ConfigMap
	err := r.progress.Store(&latest)
	r.dirty = false
	r.mu.Unlock()
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	stored, err := r.configMaps.Get(ctx, r.name, metav1.GetOptions{})
	if err == nil {
		stored.BinaryData = latest.BinaryData
		_, err = r.configMaps.Update(ctx, stored, metav1.UpdateOptions{})
	}
	if err == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dirty = true
	return fmt.Errorf("write the run's progress in %w: %w", errManagementAPI, err)
}
