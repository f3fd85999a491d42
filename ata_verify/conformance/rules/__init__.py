"""The rules. Each package has a ``rule.py`` and a ``monitor.py``, whose classes extend those of its parent here.

::

    base.py               Rule
        ata/              the 1989 scheme
        rewards/          RewardRule, abstract
            thompson/
            stopping/
            scores/       ScoreRule, abstract
                index/
                probability/

The packages lie side by side; the indentation shows inheritance.
"""
