package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/drift"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/pack"
)

func verdict(kind string, holds bool, reason, format string, args ...any) metav1.Condition {
	c := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: protocol.OneLine(fmt.Sprintf(format, args...), protocol.MaxText)}
	if holds {
		c.Status = metav1.ConditionTrue
	}
	return c
}

// pass looks at everything once, and reports. Drift is reported even if a write fails.
func (a *agent) pass(ctx context.Context) error {
	enrolment, err := a.sight.enrolment()
	if err != nil {
		return err
	}
	settleErr := a.documents.settle(ctx, enrolment)
	current, snapshotErr := a.keepSnapshot(ctx, enrolment)
	report := &wire.Report{NodeVersions: a.sight.nodeVersions(), Snapshot: a.documents.sequences()[accessv1.PermissionSnapshotKind]}
	records, watched := a.judgePacks(ctx, report)
	verified, err := a.keepReceipts(ctx, records, enrolment.Trusted)
	if err = errors.Join(settleErr, err); err != nil {
		verified = verdict(packsv1.ConditionPacksVerified, false, v1alpha1.ReasonError, "%v", err)
	}
	conditions := []metav1.Condition{a.documents.accepted(protocol.PackListKind), verified, watched}
	if current != nil {
		conditions = []metav1.Condition{a.documents.accepted(documentKinds()...), verified, watched, *current}
	}
	for _, c := range conditions {
		report.Conditions = append(report.Conditions, &wire.Condition{Type: c.Type, Holds: c.Status == metav1.ConditionTrue, Reason: c.Reason, Message: c.Message})
	}
	a.uplink.Report(report)
	return errors.Join(err, snapshotErr)
}

// judgePacks adds the packs to a report. It returns their records, and the condition PacksWatched.
func (a *agent) judgePacks(ctx context.Context, report *wire.Report) (map[string]pack.Record, metav1.Condition) {
	watched := verdict(packsv1.ConditionPacksWatched, true, v1alpha1.ReasonSucceeded, "The objects of each pack are watched.")
	records, drifted := map[string]pack.Record{}, map[string]*wire.PackDrift{}
	for _, stored := range a.sight.storedRecords() {
		name := stored.Labels[pack.RecordLabel]
		if name == "" || stored.Name != pack.RecordName(name) {
			continue
		} else if len(report.GetPacks()) == protocol.MaxPacks {
			watched = verdict(watched.Type, false, v1alpha1.ReasonError, "The cluster has more than %d packs, and the rest are not watched.", protocol.MaxPacks)
			break
		}
		found := &wire.PackDrift{Name: name}
		record, err := pack.ReadRecord(stored)
		if err == nil {
			records[name] = record
			found, err = a.judge(ctx, stored, record)
		}
		if err != nil && !errors.Is(err, drift.ErrStarting) {
			watched = verdict(watched.Type, false, v1alpha1.ReasonError, "The pack %s is not watched: %v.", name, err)
		}
		if record.Unfinished != nil && watched.Status == metav1.ConditionTrue {
			watched = verdict(watched.Type, true, v1alpha1.ReasonSucceeded, "The pack %s is not judged until its installation is finished.", name)
		}
		if drifted[name] = a.drifted[name]; found.GetJudged() {
			a.auditDrift(drifted[name], found)
			drifted[name] = found
		}
		report.Packs = append(report.Packs, found)
	}
	a.watches.Sweep()
	a.drifted = drifted
	return records, watched
}

func (a *agent) judge(ctx context.Context, stored *corev1.ConfigMap, record pack.Record) (*wire.PackDrift, error) {
	found, err := a.watches.Judge(ctx, record)
	if err != nil || len(objectsOf(found)) == 0 {
		return found, err
	}
	// The installer marks the record before it writes, but the two watches need not tell in that order.
	var live corev1.ConfigMap
	if err := a.client.Get(ctx, client.ObjectKeyFromObject(stored), &live); err != nil || live.ResourceVersion != stored.ResourceVersion {
		return &wire.PackDrift{Name: record.Name}, client.IgnoreNotFound(err)
	}
	return found, nil
}

func objectsOf(d *wire.PackDrift) []string { return slices.Concat(d.GetChanged(), d.GetDeleted()) }

func (a *agent) auditDrift(before, after *wire.PackDrift) {
	switch objects := objectsOf(after); {
	case len(objects) > 0 && !proto.Equal(before, after):
		a.audit("PackDrifted", after.GetName(), "These are changed or deleted: "+strings.Join(objects, ", "))
	case len(objects) == 0 && len(objectsOf(before)) > 0:
		a.audit("PackRestored", after.GetName(), "Its objects are as they were applied.")
	}
}
