<!-- Without this, ClickHouse refuses `changeable_in_readonly` in grafana-reader.xml and does not start. -->
<clickhouse>
    <access_control_improvements>
        <settings_constraints_replace_previous>true</settings_constraints_replace_previous>
    </access_control_improvements>
</clickhouse>
