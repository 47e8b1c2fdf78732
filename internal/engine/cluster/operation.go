package cluster

import (
	"regexp"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

var consent = regexp.MustCompile(`^(new-cluster|(wipe|downgrade|drop-extension|rename|overwrite-drift|retry)(=.+)?)$`)

// operation checks the fields that say how a cluster is run, and not what it is.
func (r *resolver) operation(s *v1alpha1.TalosClusterSpec) {
	oneOf(r, spec.Child("mode"), s.Mode, v1alpha1.ModeBootstrap, v1alpha1.ModeImport)
	oneOf(r, spec.Child("role"), s.Role, v1alpha1.RoleTenant, v1alpha1.RoleManagement)
	oneOf(r, spec.Child("drift"), s.Drift, v1alpha1.DriftReport, v1alpha1.DriftCorrect)
	for i, entry := range s.Allow {
		if !consent.MatchString(entry) {
			r.Add(diag.Errorf(spec.Child("allow").Index(i), "%q is no consent", entry).
				WithFix("Write new-cluster, or one of wipe, downgrade, drop-extension, rename, overwrite-drift and retry, with or without =NODE."))
		}
	}
	r.cluster.Allow = s.Allow
	if s.Secrets != nil && s.Secrets.Generate && s.Secrets.SecretRef != nil {
		r.Add(diag.Errorf(spec.Child("secrets"), "secrets are either referenced or generated").WithFix("Remove secretRef or generate."))
	}
}
