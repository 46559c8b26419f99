apiVersion: v2
name: corral
description: A self-hosted arena for chat models
version: 0.2.0
appVersion: 0.2.0
