package podrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// hostDir stands for the root of every node's file system. No pod's directory has its name.
const hostDir = "host"

// HostPath returns the directory on this computer that stands for a path on the nodes.
func (r *Runtime) HostPath(path string) string { return filepath.Join(r.dir, hostDir, belowRoot(path)) }

func belowRoot(path string) string { return filepath.Join(".", filepath.Join("/", path)) }

// attach makes link lead to a claim's directory, which so outlives the pod's volumes.
func (v *volumes) attach(ctx context.Context, claim, link string) error {
	// A claim stays bound for as long as a pod uses it.
	if _, err := os.Lstat(link); err == nil {
		return nil
	}
	volume, err := v.boundVolume(ctx, claim)
	if err != nil {
		return err
	}
	if volume.Spec.HostPath == nil {
		return unsupported("a PersistentVolume that is no hostPath")
	}
	runtime := v.pod.node.runtime
	if err := errors.Join(os.MkdirAll(v.dir, 0o755), runtime.prepareHostPath(volume.Spec.HostPath)); err != nil {
		return err
	}
	return os.Symlink(runtime.HostPath(volume.Spec.HostPath.Path), link)
}

// boundVolume only gets by name, which is all that the Node authorizer allows.
func (v *volumes) boundVolume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	claim, err := v.pod.api().PersistentVolumeClaims(v.pod.object.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if claim.Status.Phase != corev1.ClaimBound {
		return nil, fmt.Errorf("the claim %s is not bound", name)
	}
	volume, err := v.pod.api().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if ref := volume.Spec.ClaimRef; ref == nil || ref.UID != claim.UID {
		return nil, fmt.Errorf("the volume %s is not bound to the claim %s", volume.Name, name)
	}
	return volume, nil
}

func (r *Runtime) prepareHostPath(source *corev1.HostPathVolumeSource) error {
	if err := os.MkdirAll(r.HostPath("/"), 0o755); err != nil {
		return err
	}
	switch kind := source.Type; {
	case kind == nil, *kind == corev1.HostPathUnset, *kind == corev1.HostPathDirectoryOrCreate:
	case *kind != corev1.HostPathDirectory:
		return unsupported("a hostPath of the type " + string(*kind))
	default:
		if info, err := os.Stat(r.HostPath(source.Path)); err != nil || !info.IsDir() {
			return fmt.Errorf("hostPath type check failed: %s is not a directory", source.Path)
		}
	}
	return ensureWithin(r.HostPath("/"), belowRoot(source.Path))
}

// ensureWithin makes name a directory in dir unless it exists. It fails if a link,
// which a pod may have left, leads out of dir.
func ensureWithin(dir, name string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(name); err == nil {
		return nil
	}
	return root.MkdirAll(name, 0o755)
}
