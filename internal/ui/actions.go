package ui

import (
	"errors"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/fleet"
)

// addActions checks no right itself. Each write is the user's, and Kubernetes decides.
func (m *Management) addActions(routes *http.ServeMux) {
	const cluster = "/api/clusters/{namespace}/{name}/"
	routes.Handle("GET "+cluster+"forms", answer(m.forms))
	routes.Handle("POST "+cluster+"approve", action(m.approve))
	routes.Handle("POST "+cluster+"suspend", action(m.suspend))
	routes.Handle("POST "+cluster+"scale", action(m.scale))
	routes.Handle("POST "+cluster+"create", action(m.create))
}

// approval names the run whose plan the page has shown.
type approval struct {
	Run string `json:"run"`
	UID string `json:"uid"`
	// Typed must be the cluster's name if the run destroys it.
	Typed string `json:"typed"`
}

func (m *Management) approve(r *http.Request, cluster Key, in approval) (Outcome, error) {
	client := m.client.In(cluster.Namespace)
	w, err := client.Waiting(r.Context(), v1alpha1.RunnerConfigKind, in.Run)
	switch {
	case err != nil:
		return Outcome{}, err
	case string(w.RunUID()) != in.UID || w.Plan.Cluster != cluster.Name:
		return Outcome{}, fleet.ErrOtherPlan
	case w.Plan.Operation == v1alpha1.OperationReset && in.Typed != cluster.Name:
		return Outcome{}, fmt.Errorf("this destroys the cluster, so nothing is approved until you type its name, %s", cluster.Name)
	}
	return Outcome{Message: fmt.Sprintf("Approved the %s %s.", w.Kind, w.Name)}, client.Approve(r.Context(), w)
}

type suspension struct {
	Suspend bool `json:"suspend"`
	YAML    bool `json:"yaml"`
}

func (m *Management) suspend(r *http.Request, cluster Key, in suspension) (Outcome, error) {
	if in.YAML {
		return edit(v1alpha1.TalosClusterKind, cluster, struct {
			Suspend bool `json:"suspend"`
		}{in.Suspend})
	}
	done := Outcome{Message: "Resumed " + cluster.Name + "."}
	if in.Suspend {
		done.Message = "Suspended " + cluster.Name + ". A run stops at its next safe point."
	}
	var err error
	done.Warnings, err = m.client.In(cluster.Namespace).Suspend(r.Context(), cluster.Name, in.Suspend)
	return done, err
}

// size is the part of a pool's spec that scaling sets.
type size struct {
	Name        string                `json:"name"`
	Replicas    *int32                `json:"replicas,omitempty"`
	Autoscaling *v1alpha1.Autoscaling `json:"autoscaling,omitempty"`
}

type scaling struct {
	size

	Standalone bool `json:"standalone"`
	// Agreed is the size from which the user has agreed to shrink.
	Agreed int32 `json:"agreed"`
	YAML   bool  `json:"yaml"`
}

var errUnasked = errors.New("the user has yet to agree")

func (m *Management) scale(r *http.Request, cluster Key, in scaling) (Outcome, error) {
	want := fleet.Size{Replicas: in.Replicas}
	switch bounds := in.Autoscaling; {
	case (bounds == nil) == (in.Replicas == nil) || bounds == nil && *in.Replicas < 0:
		return Outcome{}, errors.New("give either a count from 0, or both bounds")
	case in.YAML && in.Standalone:
		return edit(v1alpha1.NodePoolKind, Key{cluster.Namespace, v1alpha1.NodePoolName(cluster.Name, in.Name)}, in.size)
	case in.YAML:
		return edit(v1alpha1.TalosClusterKind, cluster, struct {
			Workers []size `json:"workers"`
		}{[]size{in.size}})
	case bounds != nil:
		want.Min, want.Max = &bounds.Min, &bounds.Max
	}
	var ask Outcome
	change, err := m.client.In(cluster.Namespace).ScalePool(r.Context(), cluster.Name, in.Name, want, func(from, to int32) error {
		if from <= in.Agreed {
			return nil
		}
		ask = Outcome{Agreed: from, Question: fmt.Sprintf("Going from %d to %d drains the machines that leave, and wipes or deletes them. No further approval is asked for.", from, to)}
		return errUnasked
	})
	switch {
	case errors.Is(err, errUnasked):
		return ask, nil
	case err != nil:
		return Outcome{}, err
	case !change.Changed:
		return Outcome{Message: "The pool " + in.Name + " has that size already."}, nil
	}
	return Outcome{Message: "Scaled the pool " + in.Name + ".", Warnings: change.Warnings}, nil
}

// edit returns only the fields that change, since the rest of a spec may hold secrets.
func edit[Spec any](kind string, object Key, spec Spec) (Outcome, error) {
	text, err := yaml.Marshal(struct {
		metav1.TypeMeta

		Metadata Key  `json:"metadata"`
		Spec     Spec `json:"spec"`
	}{metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: kind}, object, spec})
	return Outcome{YAML: "# Only what changes. Edit these fields in the manifest that you have; do not apply this alone.\n" + string(text)}, err
}
