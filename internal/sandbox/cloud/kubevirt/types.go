package kubevirt

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// virtualMachine has the fields that the stand-in acts on.
type virtualMachine struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		RunStrategy  string `json:"runStrategy"`
		Running      *bool  `json:"running"`
		Instancetype *struct {
			Name string `json:"name"`
		} `json:"instancetype"`
		DataVolumeTemplates []dataVolume `json:"dataVolumeTemplates"`
		Template            struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     instanceSpec      `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

type dataVolume struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec"`
}

type instanceSpec struct {
	Hostname     string            `json:"hostname"`
	NodeSelector map[string]string `json:"nodeSelector"`
	Domain       struct {
		CPU       *struct{}                   `json:"cpu"`
		Memory    *struct{}                   `json:"memory"`
		Resources corev1.ResourceRequirements `json:"resources"`
		Devices   struct {
			Disks []disk `json:"disks"`
		} `json:"devices"`
	} `json:"domain"`
	Networks []struct {
		Name string    `json:"name"`
		Pod  *struct{} `json:"pod"`
	} `json:"networks"`
	Volumes []volume `json:"volumes"`
}

type disk struct {
	Name string `json:"name"`
	Disk struct {
		Bus string `json:"bus"`
	} `json:"disk"`
	BlockSize struct {
		Custom struct {
			Logical  int `json:"logical"`
			Physical int `json:"physical"`
		} `json:"custom"`
	} `json:"blockSize"`
}

type volume struct {
	Name        string                      `json:"name"`
	DataVolume  corev1.LocalObjectReference `json:"dataVolume"`
	ConfigDrive *cloudInit                  `json:"cloudInitConfigDrive"`
	NoCloud     *cloudInit                  `json:"cloudInitNoCloud"`
}

type cloudInit struct {
	UserData       string                      `json:"userData"`
	UserDataBase64 []byte                      `json:"userDataBase64"`
	NetworkData    string                      `json:"networkData"`
	SecretRef      corev1.LocalObjectReference `json:"secretRef"`
}

type vmStatus struct {
	Created         bool        `json:"created"`
	Ready           bool        `json:"ready"`
	PrintableStatus string      `json:"printableStatus"`
	Conditions      []condition `json:"conditions"`
}

type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

type instanceStatus struct {
	Phase      string             `json:"phase"`
	NodeName   string             `json:"nodeName,omitempty"`
	Interfaces []networkInterface `json:"interfaces,omitempty"`
}

type networkInterface struct {
	Name      string   `json:"name"`
	Address   string   `json:"ipAddress"`
	Addresses []string `json:"ipAddresses"`
}

func parse(object *unstructured.Unstructured) (vm virtualMachine, err error) {
	text, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &vm)
	}
	return vm, err
}

// wanted reports whether it should have an instance.
func (vm virtualMachine) wanted() bool {
	if vm.Spec.Running != nil {
		return *vm.Spec.Running
	}
	return vm.Spec.RunStrategy != "Halted" && vm.Spec.RunStrategy != "Manual"
}

// cloudInit returns the volume with the user data, or nil.
func (s instanceSpec) cloudInit() (source *cloudInit, configDrive bool) {
	for _, v := range s.Volumes {
		if v.ConfigDrive != nil {
			return v.ConfigDrive, true
		}
		if v.NoCloud != nil {
			return v.NoCloud, false
		}
	}
	return nil, false
}
