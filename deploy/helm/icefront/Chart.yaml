apiVersion: v2
name: icefront
description: An Iceberg REST catalog gateway with logical names, grants and provenance
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
