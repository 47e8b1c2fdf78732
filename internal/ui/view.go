package ui

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/fleet"
)

// Key names a cluster. That of a file has the namespace FileNamespace.
type Key struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (k Key) check() error {
	if len(validation.IsDNS1123Label(k.Namespace))+len(validation.IsDNS1123Subdomain(k.Name)) > 0 {
		return errors.New("that is not the name of a cluster")
	}
	return nil
}

// Page is all that one open page shows.
type Page struct {
	// Source names the kubeconfig's context, or the file.
	Source string `json:"source"`
	// Direct is set for a file, whose page shows its one cluster, and changes nothing.
	Direct bool `json:"direct,omitempty"`
	// Namespace is set if the fleet is only that one's.
	Namespace string    `json:"namespace,omitempty"`
	Gaps      []Gap     `json:"gaps,omitempty"`
	Fleet     []Summary `json:"fleet,omitempty"`
	Cluster   *Cluster  `json:"cluster,omitempty"`
}

// Gap is a kind that is not shown as it is now, so that its absence means nothing.
type Gap struct {
	Kind    string   `json:"kind"`
	State   GapState `json:"state"`
	Message string   `json:"message"`
}

// GapState says why there is a Gap.
type GapState string

// The values of GapState. What is disconnected is shown as it was last seen.
const (
	Loading      GapState = "loading"
	Forbidden    GapState = "forbidden"
	Unauthorized GapState = "unauthorized"
	Missing      GapState = "missing"
	Disconnected GapState = "disconnected"
)

// Health is a state in one word.
type Health string

// The values of Health.
const (
	Down      Health = "down"
	Attention Health = "attention"
	Busy      Health = "busy"
	Idle      Health = "idle"
	Healthy   Health = "healthy"
)

// State is a verdict, with a few words and a sentence.
type State struct {
	Health  Health `json:"health"`
	Label   string `json:"label"`
	Message string `json:"message,omitempty"`
}

// Summary is a cluster's row in the fleet.
type Summary struct {
	Key
	State

	// The versions are the lowest that run, and the wanted ones those of the spec.
	Talos            string               `json:"talos,omitempty"`
	Kubernetes       string               `json:"kubernetes,omitempty"`
	WantedTalos      string               `json:"wantedTalos,omitempty"`
	WantedKubernetes string               `json:"wantedKubernetes,omitempty"`
	Machines         int                  `json:"machines"`
	Working          int                  `json:"working"`
	Etcd             *v1alpha1.EtcdStatus `json:"etcd,omitempty"`
	Drifted          int                  `json:"drifted"`
	LastBackup       time.Time            `json:"lastBackup,omitzero"`
	// Window is nil for a cluster that has none.
	Window *Window `json:"window,omitempty"`
}

// Window is where the clock stands in a cluster's windows.
type Window struct {
	Open bool `json:"open"`
	// At is when it next closes or opens, and zero if it never does.
	At time.Time `json:"at,omitzero"`
	// Advisory is set if none of them blocks changes.
	Advisory bool `json:"advisory,omitempty"`
}

// Cluster is one in full.
type Cluster struct {
	Summary

	Suspended bool               `json:"suspended,omitempty"`
	Blockers  []v1alpha1.Blocker `json:"blockers,omitempty"`
	Notes     []string           `json:"notes,omitempty"`
	Pools     []Pool             `json:"pools,omitempty"`
	Members   []Member           `json:"members,omitempty"`
	// Runs are those that have not ended, the oldest first, and the last rollout unless another is among them.
	Runs     []Run                      `json:"runs,omitempty"`
	Drift    []v1alpha1.DriftSignalSpec `json:"drift,omitempty"`
	Requests []Request                  `json:"requests,omitempty"`
	// History and Backups are the newest first.
	History   []v1alpha1.LogEntry `json:"history,omitempty"`
	Schedules []Schedule          `json:"schedules,omitempty"`
	Backups   []Backup            `json:"backups,omitempty"`
	Packs     []Pack              `json:"packs,omitempty"`
}

// Pool is one of workers, or the control plane.
type Pool struct {
	fleet.Pool

	Nodes []Machine `json:"nodes,omitempty"`
}

// Machine is one as it was last seen.
type Machine struct {
	State

	Name       string `json:"name"`
	Address    string `json:"address"`
	Talos      string `json:"talos,omitempty"`
	Kubernetes string `json:"kubernetes,omitempty"`
	Config     string `json:"config,omitempty"`
	Cordoned   bool   `json:"cordoned,omitempty"`
}

// Member is one of etcd's. Only a file's cluster is asked for its ID and size.
type Member struct {
	Node    string `json:"node"`
	Address string `json:"address,omitempty"`
	Role    string `json:"role"`
	ID      string `json:"id,omitempty"`
	Size    string `json:"size,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Run is a plan, and how far it has come.
type Run struct {
	State

	Name       string             `json:"name,omitempty"`
	UID        string             `json:"uid,omitempty"`
	Operation  v1alpha1.Operation `json:"operation"`
	Summary    string             `json:"summary,omitempty"`
	Origin     v1alpha1.Origin    `json:"origin,omitzero"`
	StartedAt  time.Time          `json:"startedAt,omitzero"`
	FinishedAt time.Time          `json:"finishedAt,omitzero"`
	// Approval, while it waits for one, says why.
	Approval string   `json:"approval,omitempty"`
	Allow    []string `json:"allow,omitempty"`
	BackupID string   `json:"backupID,omitempty"`
	Store    string   `json:"store,omitempty"`
	Done     int      `json:"done"`
	// Total may be more than are listed.
	Total int    `json:"total"`
	Steps []Step `json:"steps,omitempty"`
}

// Step has no state until it has begun.
type Step struct {
	v1alpha1.RunStep

	State   string `json:"state,omitempty"`
	Message string `json:"message,omitempty"`
}

// Request is one of any kind.
type Request struct {
	State

	Kind      string    `json:"kind"`
	Name      string    `json:"name"`
	Summary   string    `json:"summary,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// Schedule is one of backups.
type Schedule struct {
	State

	Name        string    `json:"name"`
	Contents    string    `json:"contents"`
	When        string    `json:"when"`
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	Next        time.Time `json:"next,omitzero"`
}

// Backup is a set in a store.
type Backup struct {
	ID       string    `json:"id"`
	Contents string    `json:"contents"`
	At       time.Time `json:"at"`
	Store    string    `json:"store"`
	// Problem is a reason not to rely on it.
	Problem string `json:"problem,omitempty"`
}

// Pack is one on a cluster.
type Pack struct {
	State

	Name     string `json:"name"`
	Version  string `json:"version,omitempty"`
	Delivery string `json:"delivery,omitempty"`
	Objects  int    `json:"objects"`
}

// Origins says what set each field of a config.
type Origins struct {
	Fields []load.Explanation `json:"fields"`
	Notes  []string           `json:"notes,omitempty"`
}

// Outcome is the answer to a form. It has one of Message, Question and YAML.
type Outcome struct {
	Message string `json:"message,omitempty"`
	// Question must be agreed to, by sending the form again with Agreed.
	Question string   `json:"question,omitempty"`
	Agreed   int32    `json:"agreed,omitempty"`
	YAML     string   `json:"yaml,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}
