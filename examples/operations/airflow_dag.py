"""Weir as tasks of Airflow 3. A task that is killed or retried loses and doubles nothing."""

from datetime import UTC, datetime

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG(
    "shop", schedule="@hourly", start_date=datetime(2026, 1, 1, tzinfo=UTC), catchup=False, max_active_runs=1
):
    # The last line of output, which is the run's JSON, becomes the task's XCom.
    load = BashOperator(task_id="load", bash_command="weir run /etc/weir/shop.yaml --json", retries=2)
    mart = BashOperator(task_id="mart", bash_command="weir run /etc/weir/mart.yaml --json")
    load.set_downstream(mart)
