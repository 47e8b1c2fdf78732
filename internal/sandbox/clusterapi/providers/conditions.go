package providers

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The conditions' types are upstream's.
const (
	ready               = "Ready"
	available           = "Available"
	dataSecretAvailable = "DataSecretAvailable"
	machinesCreated     = "MachinesCreated"
	machinesReady       = "MachinesReady"
	machinesUpToDate    = "MachinesSpecUpToDate"
	bootstrapped        = "MachinesBootstrapped"
	resized             = "Resized"
	etcdHealthy         = "EtcdClusterHealthyCondition"
)

// Condition has the form of the contract v1beta1, where a true one has no reason.
type Condition struct {
	Type               string                 `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	Severity           string                 `json:"severity,omitempty"`
	Reason             string                 `json:"reason,omitempty"`
	Message            string                 `json:"message,omitempty"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime"`
}

// Conditions has at most one of each type.
type Conditions []Condition

// Get returns the zero Condition if there is none of that type.
func (cs Conditions) Get(kind string) Condition {
	if i := cs.index(kind); i >= 0 {
		return cs[i]
	}
	return Condition{}
}

func (cs Conditions) index(kind string) int {
	return slices.IndexFunc(cs, func(c Condition) bool { return c.Type == kind })
}

func (cs *Conditions) markTrue(kind string) {
	cs.set(Condition{Type: kind, Status: metav1.ConditionTrue})
}

func (cs *Conditions) markFalse(kind, reason, message string) {
	cs.set(Condition{Type: kind, Status: metav1.ConditionFalse, Severity: "Warning", Reason: reason, Message: message})
}

// mark makes a condition true unless there is an error.
func (cs *Conditions) mark(kind, reason string, err error) {
	if err != nil {
		cs.markFalse(kind, reason, err.Error())
	} else {
		cs.markTrue(kind)
	}
}

func (cs *Conditions) set(c Condition) {
	c.LastTransitionTime = metav1.Now()
	i := cs.index(c.Type)
	if i < 0 {
		*cs = append(*cs, c)
		return
	}
	if old := (*cs)[i]; old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	(*cs)[i] = c
}

// summarize sets Ready from the first of these conditions that is false.
func (cs *Conditions) summarize(kinds ...string) {
	for _, kind := range kinds {
		if c := cs.Get(kind); c.Status == metav1.ConditionFalse {
			cs.markFalse(ready, c.Reason, c.Message)
			return
		}
	}
	cs.markTrue(ready)
}
