// Package bootstrap turns a cluster file into what the operator takes: a
// TalosCluster that names no file, its NodePools, and the Secrets and HardeningProfiles that it refers to.
//
// The result renders the same machine configs as the file. Only the Secrets
// depend on anything that is encrypted, so the rest can be made without a key.
package bootstrap

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/keyfile"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
)

// DefaultNamespace is for a cluster file that names none.
const DefaultNamespace = "lemnos-system"

// Options says what to compile, and for whom to encrypt it.
type Options struct {
	Load load.Options
	// Namespace, Mode and Role override the file's.
	Namespace string
	Mode      v1alpha1.Mode
	Role      v1alpha1.ClusterRole

	AgeRecipients []string
	NoEncrypt     bool
	// Machines adds a manifest for each node to a directory.
	Machines bool
	Now      time.Time
}

// Output is a compiled cluster.
type Output struct {
	Cluster *v1alpha1.TalosCluster
	// Secrets are those that Cluster refers to. With NoSecrets only their names count.
	Secrets []*keyfile.Manifest
	// Hardening holds the profiles that Cluster names, in its namespace.
	Hardening []*v1alpha1.HardeningProfile
	// NodePools stand alone, in Cluster's namespace.
	NodePools []*v1alpha1.NodePool
	// Warnings grows when the output is written.
	Warnings diag.List

	options Options
	project *load.Project
}

// Compile reads a project and resolves its files. If the input is at fault, the
// error is a diag.List.
func Compile(o Options) (*Output, error) {
	o.Load.MayGenerate = true
	p, err := load.Load(o.Load)
	if err != nil {
		return nil, err
	}
	if path := p.Rotating(); path != "" {
		return nil, fmt.Errorf("a rotation is under way, and %s holds keys that the operator would lack: finish it first, with lemnos rotate", path)
	}

	declared := p.Declared()
	tc := &v1alpha1.TalosCluster{
		TypeMeta: declared.TypeMeta,
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(o.Namespace, declared.Namespace, DefaultNamespace), Name: declared.Name,
			Labels: declared.Labels, Annotations: declared.Annotations,
		},
		Spec: declared.Spec,
	}
	tc.Spec.Mode, tc.Spec.Role = cmp.Or(o.Mode, tc.Spec.Mode), cmp.Or(o.Role, tc.Spec.Role)

	r := &resolver{Output: &Output{Cluster: tc, options: o, project: p}}
	r.checkNames()
	r.clusterSecrets()
	r.values()
	r.patches()
	r.nodePools()
	r.hardening()
	r.backup()
	r.Warnings = append(p.Warnings, p.Locate(r.problems)...).Merged()
	if err := r.Warnings.Err(); err != nil {
		return nil, err
	}
	return r.Output, nil
}

// checkNames holds the cluster to what the API server takes, which is less than a file may have.
func (r *resolver) checkNames() {
	if len(validation.IsDNS1123Label(v1alpha1.TenantNamespace(r.Cluster.Name))) > 0 {
		r.problems.Add(diag.Errorf("metadata.name", "the operator makes this part of a namespace's name, so it has at most %d characters and no dot",
			validation.DNS1123LabelMaxLength-len(v1alpha1.TenantNamespacePrefix)).
			WithFix("Choose another, and keep the machine configs as they are with spec.clusterName."))
	}
	if len(validation.IsDNS1123Label(r.Cluster.Namespace)) > 0 {
		r.problems.Add(diag.Errorf("metadata.namespace", "%q is not the name of a namespace", r.Cluster.Namespace).
			WithFix("Use at most 63 lower-case letters, digits and inner hyphens."))
	}
}

// nodePools follows patches, which resolves their files too.
func (r *resolver) nodePools() {
	for _, np := range r.project.SplitNodePools(&r.Cluster.Spec) {
		r.NodePools = append(r.NodePools, &v1alpha1.NodePool{
			TypeMeta:   np.TypeMeta,
			ObjectMeta: metav1.ObjectMeta{Namespace: r.Cluster.Namespace, Name: np.Name, Labels: np.Labels, Annotations: np.Annotations},
			Spec:       np.Spec,
		})
	}
}

func (r *resolver) hardening() {
	for _, p := range r.project.Hardening() {
		r.Hardening = append(r.Hardening, &v1alpha1.HardeningProfile{
			TypeMeta:   p.TypeMeta,
			ObjectMeta: metav1.ObjectMeta{Namespace: r.Cluster.Namespace, Name: p.Name, Labels: p.Labels, Annotations: p.Annotations},
			Spec:       p.Spec,
		})
	}
}

// backup leaves out settings that need the files or credentials of a workstation.
func (r *resolver) backup() {
	b := r.Cluster.Spec.Backup
	if b == nil {
		return
	}
	s3 := cmp.Or(b.S3, &v1alpha1.S3{})
	var why, fix string
	switch {
	case b.Store != "" && !strings.HasPrefix(b.Store, "s3://") && !strings.Contains(b.Store, "{{"):
		why, fix = "writes to no directory", "set store to s3://BUCKET/PREFIX, and name a Secret with its credentials in s3.secretRef"
	case s3.CAFile != "":
		why, fix = "cannot read s3.caFile", "move the CA to the entry ca.crt of the Secret that s3.secretRef names; the command line then takes it from AWS_CA_BUNDLE"
	case b.Store != "" && s3.SecretRef == nil:
		why, fix = "has no credentials for the store", "name a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in s3.secretRef"
	default:
		return
	}
	r.Cluster.Spec.Backup = nil
	r.problems.Add(diag.Warnf("spec.backup", "left out, since the operator %s", why).WithFix("To keep it, %s.", fix))
}
