// Package executor carries out one run of the operator, in a Job or in the manager.
//
// It is given the files of its work, and may use two ConfigMaps in the cluster's
// tenant namespace: the journal's copy and its own progress. It can be killed
// anywhere; the next executor of the run plans again and goes on.
package executor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/gzipped"
)

// Format is the version of Work, Credentials and Progress.
const Format = 1

// The files that an executor is given, and where a Job has them.
const (
	Dir             = "/var/run/lemnos"
	WorkFile        = "work.json.gz"
	CredentialsFile = "credentials.json"
)

// What each compressed document may unpack to. The manager reads the last two, and
// an image that a cluster has chosen may have written them.
const (
	maxWork     = 16 << 20
	maxJournal  = 2<<20 + 1<<10
	maxProgress = 512 << 10
)

// Work is all that a run needs to know. It holds secrets.
type Work struct {
	Format int `json:"format"`
	// Cluster is the name of the TalosCluster. Its Spec lists the counted machines as nodes.
	Cluster string                    `json:"cluster"`
	Spec    v1alpha1.TalosClusterSpec `json:"spec"`
	Inputs  cluster.Inputs            `json:"inputs"`
	// Secrets is empty for an operation that has Credentials instead.
	Secrets []byte `json:"secrets,omitempty"`
	// Rotation is set while the manager keeps one beside the secrets.
	Rotation []byte          `json:"rotation,omitempty"`
	Store    *StoreAccess    `json:"store,omitempty"`
	Manager  journal.Manager `json:"manager,omitzero"`
	// Kubernetes is the way into a control plane that is hosted or external.
	Kubernetes *engine.KubernetesAccess `json:"kubernetes,omitempty"`
	// Awaited names the counted machines that Spec lacks.
	Awaited []string `json:"awaited,omitempty"`
	// Leaving names the VMs that are to be drained.
	Leaving []string `json:"leaving,omitempty"`
	// Delegates is set if Cluster API makes the machines that Spec lists.
	Delegates bool `json:"delegates,omitempty"`

	Operation v1alpha1.Operation `json:"operation"`
	// Pack is all that the run of a pack has, beside Kubernetes.
	Pack *PackWork `json:"pack,omitempty"`
	// Parts are carried out in order. Request, if set, is the key under which the
	// journal counts those that are done.
	Parts   []plan.Options `json:"parts,omitempty"`
	Request string         `json:"request,omitempty"`
	// BackupID is that of the set to restore.
	BackupID string `json:"backupID,omitempty"`
	// Basis, if set, is that of the only plan that the run may begin with.
	Basis string `json:"basis,omitempty"`
	// Approval says why the run needs one, and ApprovedBy who has given it.
	Approval   string                `json:"approval,omitempty"`
	ApprovedBy string                `json:"approvedBy,omitempty"`
	Needs      v1alpha1.Capabilities `json:"needs,omitzero"`
	Listed     Listed                `json:"listed,omitzero"`
}

// Encode returns the content of WorkFile.
func (w *Work) Encode() ([]byte, error) {
	text, err := json.Marshal(w)
	if err != nil {
		return nil, err
	}
	return gzipped.Pack(text), nil
}

// errLater means that a later manager has written the work.
var errLater = errors.New("it cannot read all of the work, which a later manager wrote")

// decodeWork refuses a field that it does not know: rendering without it would
// take that setting off the machines.
func decodeWork(packed []byte) (*Work, error) {
	text, err := gzipped.Unpack(packed, maxWork)
	if err != nil {
		return nil, fmt.Errorf("read the work: %w", err)
	}
	w, decoder := &Work{}, json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if decoder.Decode(w) != nil || w.Format != Format {
		return nil, errLater
	}
	return w, nil
}
