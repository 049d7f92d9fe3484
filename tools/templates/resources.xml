<?xml version="1.0" encoding="UTF-8"?>
<!-- The projects that new-unit copies. It replaces "my_unit" in their names and text. -->
<gresources>
  <gresource prefix="/templates">
    <file alias="element-wise/meson.build">meson.build.in</file>
    <file>element-wise/example.yaml</file>
    <file>element-wise/my_unit.c</file>
    <file alias="device/meson.build">meson.build.in</file>
    <file>device/example.yaml</file>
    <file>device/kernel.cl</file>
    <file>device/my_unit.c</file>
    <file alias="host/meson.build">meson.build.in</file>
    <file>host/example.yaml</file>
    <file>host/my_unit.c</file>
  </gresource>
</gresources>
