package desired

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/request"
)

func (r *references) store(field string, b *v1alpha1.Backup) *executor.StoreAccess {
	if b == nil || b.Store == "" || b.S3 == nil || b.S3.SecretRef == nil {
		return nil
	}
	return r.keys(field+".s3.secretRef", secret(b.S3.SecretRef.Name))
}

func (r *references) keys(field string, ref reference) *executor.StoreAccess {
	return &executor.StoreAccess{
		AccessKeyID: r.entry(field, ref, "AWS_ACCESS_KEY_ID"), SecretAccessKey: r.entry(field, ref, "AWS_SECRET_ACCESS_KEY"), CA: r.entries(field, ref)["ca.crt"],
	}
}

// storeOf returns a request's store: its own, its cluster's or the operator's default.
func (r *references) storeOf(e *env.Env, tc *v1alpha1.TalosCluster, own v1alpha1.Request, in *request.Intent) (*v1alpha1.Backup, *executor.StoreAccess) {
	b, clusters := in.Storage.Backup, cmp.Or(tc.Spec.Backup, &v1alpha1.Backup{})
	var access *executor.StoreAccess
	if len(b.AgeRecipients) == 0 && b.Encryption == "" {
		b.AgeRecipients, b.Encryption = clusters.AgeRecipients, clusters.Encryption
	}
	switch volume := in.Storage.Volume; {
	case volume != nil:
		r.get("spec.volume.claimName", "PersistentVolumeClaim", v1alpha1.TenantNamespace(tc.Name), volume.ClaimName, &corev1.PersistentVolumeClaim{})
		b.Store, access = executor.VolumeDir, &executor.StoreAccess{Claim: volume.ClaimName}
	case b.Store != "":
		access = r.store("spec", &b)
	case clusters.Store != "":
		b.Store, b.S3, b.Retention = clusters.Store, clusters.S3, cmp.Or(b.Retention, clusters.Retention)
		access = r.store("The cluster's spec.backup", &b)
	case e.BackupSecret != "":
		access = r.defaultStore(e, tc, &b)
	default:
		r.err = cmp.Or(r.err, error(condition.Waiting(v1alpha1.ReasonReferenceMissing, "There is no store: the request names none, nor does the cluster's spec.backup, and the operator has no default.")))
	}
	if access == nil {
		return &b, nil
	}
	r.err = cmp.Or(r.err, overreach(e, own, in))
	if owner := metav1.GetControllerOf(own); IsScheduled(own) {
		access.Series = owner.Name
	}
	if in.Source != nil && in.Source.AgeKeyRef != nil {
		access.AgeKeys = r.entry("spec.ageKeyRef", secret(in.Source.AgeKeyRef.Name), cmp.Or(in.Source.AgeKeyRef.Key, v1alpha1.AgeKey))
	}
	return &b, access
}

// overreach keeps a request from setting the terms of a store that is not its own.
func overreach(e *env.Env, own v1alpha1.Request, in *request.Intent) error {
	switch s := in.Storage; {
	case s.S3 != nil && s.S3.SecretRef != nil && s.S3.SecretRef.Name == e.BackupSecret && own.GetNamespace() == e.Namespace:
		return condition.Stalled(v1alpha1.ReasonRefused, "spec.s3.secretRef: that is the operator's default store, which a request gets by naming no store.")
	case s.Store != "" || s.Volume != nil || in.Source != nil:
	case s.Encryption != "" || len(s.AgeRecipients) > 0:
		return condition.Stalled(v1alpha1.ReasonRefused, "encryption and ageRecipients go with a store or a volume of the request's own. Those of any other store stand.")
	case s.Retention != nil && !IsScheduled(own):
		return condition.Stalled(v1alpha1.ReasonRefused, "spec.retention would remove other people's backups. It goes with a store or a volume of the request's own, or with a schedule.")
	}
	return nil
}

// IsScheduled reports whether a schedule has created a request, and not a person.
func IsScheduled(r v1alpha1.Request) bool {
	return r.GetLabels()[v1alpha1.ScheduleLabel] != "" && metav1.GetControllerOf(r) != nil
}

// defaultStore gives each TalosCluster a prefix of its own. Where the keys are sent
// is the administrator's word alone.
func (r *references) defaultStore(e *env.Env, tc *v1alpha1.TalosCluster, b *v1alpha1.Backup) *executor.StoreAccess {
	const field = "The operator's default store"
	admins, ref := &references{ctx: r.ctx, client: r.client, namespace: e.Namespace}, secret(e.BackupSecret)
	access, entries := admins.keys(field, ref), admins.entries(field, ref)
	b.Store = strings.TrimSuffix(strings.TrimSpace(admins.entry(field, ref, "store")), "/") + "/" + path.Join(tc.Namespace, tc.Name)
	b.S3 = &v1alpha1.S3{Endpoint: strings.TrimSpace(entries["endpoint"]), Region: strings.TrimSpace(entries["region"])}
	if pathStyle, err := strconv.ParseBool(strings.TrimSpace(entries["pathStyle"])); err == nil {
		b.S3.PathStyle = &pathStyle
	}
	if len(b.AgeRecipients) == 0 && b.Encryption == "" {
		b.AgeRecipients = strings.Fields(entries["ageRecipients"])
	}
	access.Shared, r.err = true, cmp.Or(r.err, admins.err)
	return access
}
