<!-- Grafana's plugin runs any SQL that a signed-in person sends, so this user can only read the trail. -->
<clickhouse>
    <profiles>
        <grafana_reader>
            <readonly>1</readonly>
            <max_execution_time>60</max_execution_time>
            <max_memory_usage>4000000000</max_memory_usage>
            <constraints>
                <!-- The plugin's driver sets this on every query, a little above its own time limit. -->
                <max_execution_time>
                    <min>1</min>
                    <max>120</max>
                    <changeable_in_readonly/>
                </max_execution_time>
            </constraints>
        </grafana_reader>
    </profiles>
    <users>
        <grafana_reader>
            <password_sha256_hex from_env="GRAFANA_READER_SHA256"/>
            <networks>
                <ip>::/0</ip>
            </networks>
            <profile>grafana_reader</profile>
            <grants>
                <query>GRANT SELECT ON wardstream.*</query>
            </grants>
        </grafana_reader>
    </users>
</clickhouse>
