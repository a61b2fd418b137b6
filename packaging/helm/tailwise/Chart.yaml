apiVersion: v2
name: tailwise
description: Keeps the LLM-agent traces that deserve a review
version: 0.1.0
appVersion: 0.1.0
