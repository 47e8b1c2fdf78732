// Package journal holds the little about a cluster that cannot be observed
// later: what Lemnos chose, what it owns, and what it was about to do.
//
// The journal lives in the managed cluster, so that every front end shares it,
// and each front end keeps a copy for when that API is down. It holds no
// secret. Losing it makes the planner ask more, never do more.
package journal

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"time"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

// Format is the version of the stored journal.
const Format = 1

// Journal is a value: change a Clone, and replace entries rather than editing
// what they point to.
type Journal struct {
	// Cluster is a digest of the cluster's ID.
	Cluster string `json:"cluster,omitempty"`
	// Revision counts the writes to the cluster's copy.
	Revision int64 `json:"revision,omitempty"`
	// Bootstrap is written before the first control plane gets its config.
	Bootstrap Bootstrap `json:"bootstrap,omitzero"`
	// Formed is set once etcd has been seen with data.
	Formed bool `json:"formed,omitempty"`
	// Machines are those that Lemnos owns, by node name.
	Machines map[string]Machine `json:"machines,omitempty"`
	// Manifests holds the hash that each bootstrap manifest had when it was
	// last synced or first seen. Only one that has changed since is synced.
	Manifests map[string]string `json:"manifests,omitempty"`
	Restore   Restore           `json:"restore,omitzero"`
	Rotation  Rotation          `json:"rotation,omitzero"`
	Manager   Manager           `json:"manager,omitzero"`
	// Requests are by a digest of their kind, name and spec.
	Requests map[string]Request `json:"requests,omitempty"`
	// Replaced are the Nodes that a migration has begun to drain, by name. Each
	// is counted against its pool, also once it is gone.
	Replaced map[string]Replaced `json:"replaced,omitempty"`
}

// Replaced is a Node that Lemnos does not own, and whose place a pool takes.
type Replaced struct {
	Pool    string `json:"pool"`
	Drained bool   `json:"drained,omitempty"`
}

// Replace records how far a Node's replacement has come.
func (j *Journal) Replace(node string, r Replaced) {
	if j.Replaced == nil {
		j.Replaced = map[string]Replaced{}
	}
	j.Replaced[node] = r
}

// Manager is who keeps the cluster true to a spec. It is zero if anybody may.
type Manager struct {
	// Name is an operator's TalosCluster, as namespace/name. It is empty after a
	// take-over from the command line.
	Name string `json:"name,omitempty"`
	// ID tells one object of that name from its successors.
	ID string `json:"id"`
}

// Bootstrap is the choice of the one node that starts etcd.
type Bootstrap struct {
	Node string `json:"node"`
	// Sent is written before the call, so the call may or may not have arrived.
	Sent bool `json:"sent,omitempty"`
	// Anew records consent to form this cluster in place of an earlier one.
	Anew bool `json:"anew,omitempty"`
}

// Machine is the record of one owned machine.
type Machine struct {
	Identity     facts.Identity `json:"identity,omitzero"`
	Address      netip.Addr     `json:"address"`
	ControlPlane bool           `json:"controlPlane,omitempty"`
	// Initial is where the machine was in maintenance mode, if not at Address.
	Initial netip.Addr `json:"initial,omitzero"`
	// Pool and NodeName outlast the machine's entry in the spec.
	Pool     string `json:"pool,omitempty"`
	NodeName string `json:"nodeName,omitempty"`
	// Member is the machine's etcd member when it was last seen voting.
	Member facts.MemberID `json:"member,omitempty"`
	// Applied is the hash of the config that Lemnos last saw take effect.
	Applied string `json:"applied,omitempty"`
	// Restored is that hash if the config came from a backup, and is not the spec's.
	Restored string `json:"restored,omitempty"`
	// System is the last that Lemnos gave the machine, or found it to have as the spec says.
	System System `json:"system,omitzero"`
	// Staged is the hash of a config that Lemnos saved for the next boot.
	Staged string `json:"staged,omitempty"`
	// Prepared is the ID of the rotation whose tokens that config has.
	Prepared string `json:"prepared,omitempty"`
	// InstallTarget is the choice of disk that was seen to match the system
	// disk. Device names can change between boots without anything being wrong.
	InstallTarget string `json:"installTarget,omitempty"`
	// Joined is set once the machine's Node has been seen up.
	Joined bool `json:"joined,omitempty"`
	// Target is the system of the last upgrade, and Previous the one before it.
	// A machine that runs Previous again has fallen back or was rolled back.
	Target   System `json:"target,omitzero"`
	Previous System `json:"previous,omitzero"`
	// Installed is set if Target was seen running, and so is in a boot slot.
	Installed bool `json:"installed,omitempty"`
	// ConfigOnly is set for a machine that Lemnos may not reboot or wipe.
	ConfigOnly bool `json:"configOnly,omitempty"`
	// VM is set for a worker that boots from user data, and so would come back from a
	// wipe. Retired is set once it has been drained for its backend to delete.
	VM      bool `json:"vm,omitempty"`
	Retired bool `json:"retired,omitempty"`
	// Site leads the operator to the backend of any machine that it has made there.
	Site string `json:"site,omitempty"`
	// Pending is the step that has begun on the machine and is not yet verified.
	Pending Pending `json:"pending,omitzero"`
	// Failed is a failed step whose place in Pending a reboot, a rollback or a
	// removal has taken. It goes on holding the rollout.
	Failed Pending `json:"failed,omitzero"`
}

// System is what a Talos upgrade changes.
type System struct {
	Talos     version.Version `json:"talos"`
	Schematic string          `json:"schematic,omitempty"`
}

// Pending is a step in flight. It is written before each call of the step.
type Pending struct {
	Step     string          `json:"step"`
	Action   string          `json:"action"`
	Versions render.Versions `json:"versions"`
	// Config is the hash of the config that the step delivers.
	Config string `json:"config,omitempty"`
	// Goal is the hash of the config that the spec asked for in the end. When
	// that changes, a failure no longer holds the rollout.
	Goal string `json:"goal,omitempty"`
	// Call names the latest call, and Sent is when it was about to be made.
	Call string    `json:"call,omitempty"`
	Sent time.Time `json:"sent,omitzero"`
	// Skipped lists the checks that were overridden.
	Skipped []string `json:"skipped,omitempty"`

	// Drains is set when the step may have cordoned the Node.
	Drains bool `json:"drains,omitempty"`
	// Restarts is set once a config was sent that restarts Kubernetes components.
	Restarts bool `json:"restarts,omitempty"`
	// Tried is set once a config was sent on trial, and Silenced once the
	// machine was then seen not to answer, or to go down for a reset.
	Tried    bool `json:"tried,omitempty"`
	Silenced bool `json:"silenced,omitempty"`
	// Boot is set once a call was sent that reboots the machine.
	Boot Boot `json:"boot,omitzero"`
	// Moved is set once a config was sent that moves a Kubernetes component.
	Moved Moved `json:"moved,omitzero"`
	// OldNode is the Node that a rename leaves behind.
	OldNode string `json:"oldNode,omitempty"`
	// Leaving is set once the machine's removal has gone beyond a drain.
	Leaving bool `json:"leaving,omitempty"`

	// Failure, once set, holds the rollout.
	Failure string `json:"failure,omitempty"`
}

// Moved is a Kubernetes component, and the version at which it last worked.
type Moved struct {
	Component string          `json:"component"`
	From      version.Version `json:"from"`
}

// Boot is a machine as it was before a call that reboots it.
type Boot struct {
	// Call is the name of that call.
	Call   string `json:"call"`
	ID     string `json:"id"`
	System System `json:"system"`
	// Links are those that its config names and that it had.
	Links []string `json:"links,omitempty"`
}

// Open reports whether a step is in flight.
func (p Pending) Open() bool { return p.Action != "" }

// Clone returns a journal that can be changed without affecting j.
func (j Journal) Clone() Journal {
	j.Machines, j.Manifests, j.Replaced = maps.Clone(j.Machines), maps.Clone(j.Manifests), maps.Clone(j.Replaced)
	return j
}

// Edit changes the record of one machine, creating it if need be.
func (j *Journal) Edit(name string, edit func(*Machine)) {
	if j.Machines == nil {
		j.Machines = map[string]Machine{}
	}
	m := j.Machines[name]
	edit(&m)
	j.Machines[name] = m
}

// Equal reports whether two journals say the same, whatever their revisions.
func (j Journal) Equal(other Journal) bool {
	return j.Cluster == other.Cluster && j.Bootstrap == other.Bootstrap && j.Formed == other.Formed &&
		j.Restore == other.Restore && j.Rotation == other.Rotation && j.Manager == other.Manager && maps.Equal(j.Replaced, other.Replaced) &&
		maps.Equal(j.Requests, other.Requests) && maps.Equal(j.Manifests, other.Manifests) && maps.EqualFunc(j.Machines, other.Machines, Machine.equal)
}

func (m Machine) equal(other Machine) bool {
	if !m.Pending.Sent.Equal(other.Pending.Sent) || !m.Failed.Sent.Equal(other.Failed.Sent) {
		return false
	}
	m.Pending.Sent, m.Failed.Sent = other.Pending.Sent, other.Failed.Sent
	return reflect.DeepEqual(m, other)
}

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// Encode returns the stored form of a Journal or a Copy.
func Encode[T Journal | Copy](data T) ([]byte, error) {
	text, err := json.Marshal(envelope[T]{Format: Format, Data: data})
	if err != nil {
		return nil, fmt.Errorf("encode the journal: %w", err)
	}
	return text, nil
}

// Decode reads what Encode wrote. It refuses a later format, because writing
// that back would drop what this release does not know.
func Decode[T Journal | Copy](text []byte) (T, error) {
	var (
		header envelope[json.RawMessage]
		data   T
	)
	if err := json.Unmarshal(text, &header); err != nil {
		return data, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	if header.Format != Format {
		return data, fmt.Errorf("%w: it has format %d and this release reads format %d", ErrUnreadable, header.Format, Format)
	}
	if err := json.Unmarshal(header.Data, &data); err != nil {
		return data, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return data, nil
}
