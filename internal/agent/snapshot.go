package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
)

// opened is the last good snapshot, as it was last judged.
type opened struct {
	// of stands for the document and the keys that it was judged by.
	of       string
	snapshot access.Snapshot
	err      error
	// due is when it expires, if that is yet to come.
	due time.Time
}

// serve runs the guard on the pod's address.
func (a *agent) serve(ctx context.Context) error {
	listen := func(port int) (net.Listener, error) {
		return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(a.PodIP, strconv.Itoa(port)))
	}
	webhook, err := listen(protocol.WebhookPort)
	if err != nil {
		return fmt.Errorf("listen for the API server: %w", err)
	}
	defer webhook.Close()
	permissions, err := listen(protocol.PermissionPort)
	if err != nil {
		return fmt.Errorf("listen for questions about permissions: %w", err)
	}
	return a.guard.Serve(ctx, webhook, permissions, a.Log)
}

// keepSnapshot gives the guard what it is to go by, and keeps the receipt. It returns the
// condition SnapshotCurrent, or nil for a cluster that has no policy.
func (a *agent) keepSnapshot(ctx context.Context, e protocol.Enrolment) (*metav1.Condition, error) {
	secrets := listOf[*corev1.Secret](a.sight.access)
	if len(secrets) == 0 {
		a.opened = opened{}
		a.guard.SetSnapshot(0, nil)
		_ = a.guard.SetKeys(nil, nil) // That takes them away.
		return nil, nil
	}
	status := a.judgeSnapshot(e)
	ready := status.Conditions[0]
	// The keys come second, so that nobody is answered before the snapshot is in place.
	err := a.guard.SetKeys(secrets[0].Data[corev1.TLSCertKey], secrets[0].Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		ready = verdict(ready.Type, false, v1alpha1.ReasonError, "The Secret %s cannot be used: %v.", protocol.AccessName, err)
	}
	status.Conditions = []metav1.Condition{ready, a.documents.accepted(accessv1.PermissionSnapshotKind)}
	ready.Type = accessv1.ConditionSnapshotCurrent
	return &ready, errors.Join(err, a.writeSnapshotReceipt(ctx, status, secrets[0]))
}

// judgeSnapshot verifies the stored document too, since a ConfigMap proves nothing, and a key may have lost its trust.
func (a *agent) judgeSnapshot(e protocol.Enrolment) (status accessv1.PermissionSnapshotReceiptStatus) {
	h, _ := a.documents.of(accessv1.PermissionSnapshotKind)
	if of := fmt.Sprint(h.Good.Signature, e.Subject, e.Trusted); of != a.opened.of {
		a.opened = opened{of: of}
		if a.opened.snapshot, a.opened.err = access.Open(h.Good, e.Subject, e.Trusted); a.opened.err == nil {
			a.guard.SetSnapshot(h.Good.Sequence, &a.opened.snapshot)
		} else {
			a.guard.SetSnapshot(0, nil)
		}
	}
	s, ready := &a.opened.snapshot, func(holds bool, reason, format string, args ...any) {
		status.Conditions = []metav1.Condition{verdict(v1alpha1.ConditionReady, holds, reason, format, args...)}
	}
	switch a.opened.due = (time.Time{}); {
	case h.Good.Sequence == 0:
		ready(false, accessv1.ReasonNoSnapshot, "No snapshot has been accepted. Questions are denied, and RBAC is only audited.")
		return status
	case a.opened.err != nil:
		ready(false, packsv1.ReasonUntrusted, "The stored snapshot is not used: %v. Questions are denied, and RBAC is only audited.", a.opened.err)
		return status
	case time.Now().Before(s.Expires):
		a.opened.due = s.Expires
		ready(true, packsv1.ReasonVerified, "The snapshot is signed and current, and the webhook is in %s mode.", s.Mode)
	default:
		ready(false, accessv1.ReasonExpired, "The snapshot has expired. Questions are denied, and the webhook stays in %s mode.", s.Mode)
	}
	status.Version, status.Mode, status.Expires, status.KeyID = h.Good.Sequence, s.Mode, &metav1.Time{Time: s.Expires}, h.Good.Signature.KeyID
	return status
}

// writeSnapshotReceipt gives it to the Secret, so that one which is written just as the policy goes is collected.
func (a *agent) writeSnapshotReceipt(ctx context.Context, status accessv1.PermissionSnapshotReceiptStatus, secret *corev1.Secret) (err error) {
	r := &accessv1.PermissionSnapshotReceipt{ObjectMeta: metav1.ObjectMeta{Namespace: protocol.Namespace, Name: accessv1.ReceiptName}}
	if err := a.client.Get(ctx, client.ObjectKeyFromObject(r), r); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read the PermissionSnapshotReceipt: %w", err)
	}
	before, conditions := r.DeepCopy(), status.Conditions
	r.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: secret.Name, UID: secret.UID}}
	status.Conditions = r.Status.Conditions
	r.Status = status
	news := meta.SetStatusCondition(&r.Status.Conditions, conditions[0])
	meta.SetStatusCondition(&r.Status.Conditions, conditions[1])
	switch {
	case r.ResourceVersion == "":
		err = a.client.Create(ctx, r)
	case !equality.Semantic.DeepEqual(before, r):
		err = a.client.Update(ctx, r)
	}
	if err != nil {
		return fmt.Errorf("write the PermissionSnapshotReceipt: %w", err)
	}
	if news && conditions[0].Reason != accessv1.ReasonNoSnapshot {
		a.audit("Snapshot"+conditions[0].Reason, "", conditions[0].Message)
	}
	return nil
}
